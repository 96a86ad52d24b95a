"""The stored formats of the lock, and of what a guard last saw."""

import json

import jsonschema
import pytest
from helpers.running import ROOT

from mcpver.lock.lock_file import EMPTY_LOCK, Approval, LockedServer, encode_lock, read_lock
from mcpver.support.errors import McpverError

STORED_LOCK = ROOT / "tests/stored/lock-format-1.lock"
STORED_SEEN = ROOT / "tests/stored/seen-format-1.json"


def test_a_lock_in_format_1_opens_whole():
    lock = read_lock(STORED_LOCK)
    shop = lock.servers[lock.find_key("store")]
    assert (shop.tools["wipe"].denied, shop.tools["export"].optional) == (True, True)
    assert len(shop.tools["find"].definitions) == 2
    assert list(shop.kept_names["tool"]) == ["refund"]
    assert json.loads(encode_lock(lock))["servers"] == json.loads(STORED_LOCK.read_text())["servers"]


@pytest.mark.parametrize(("stored", "name"), [(STORED_LOCK, "lock"), (STORED_SEEN, "seen")])
def test_a_stored_file_fits_the_published_schema(stored, name):
    schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
    jsonschema.validate(json.loads(stored.read_text()), schema)
    assert not jsonschema.Draft202012Validator(schema).is_valid({"format": 1})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_lock_that_an_editor_saved_reads_the_same(tmp_path, encoding):
    path = tmp_path / "mcpver.lock"
    path.write_text(STORED_LOCK.read_text(), encoding=encoding, newline="\r\n")
    assert read_lock(path) == read_lock(STORED_LOCK)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"denied"', '"deny"', "unknown field `deny`"), ('"format": 1', '"format": 99', "upgrade mcpver")],
)
def test_refuses_what_it_does_not_understand(tmp_path, old, new, cause):
    path = tmp_path / "mcpver.lock"
    path.write_text(STORED_LOCK.read_text().replace(old, new))
    with pytest.raises(McpverError, match=cause):
        read_lock(path)


def encode(servers):
    lock = EMPTY_LOCK
    for key, definition in servers:
        lock = lock.with_server(
            key, LockedServer(source="npm:a", prompts={"p": Approval(definition=definition)})
        )
    return encode_lock(lock).decode()


def test_the_bytes_do_not_depend_on_order_and_a_source_comes_first():
    text = encode([("a", {"x": 1, "y": 2}), ("b", {})])
    assert text == encode([("b", {}), ("a", {"y": 2, "x": 1})])
    assert text.index('"source"') < text.index('"prompts"')


def test_is_laid_out_as_prettier_does():
    definition = {"a": ["x", "["], "b": ["w" * 40] * 2, "c": [[1, 2], [3, 4]], "d": [1e30, 1e-7, "1e+05"]}
    definition["e"] = list(range(1000, 1014))
    text = encode([("a", definition)])
    assert json.loads(text)["servers"]["a"]["prompts"]["p"]["definition"] == definition
    assert [line.strip() for line in text.splitlines()[8:-6]] == [
        '"a": ["x", "["],',
        *('"b": [', f'"{"w" * 40}",', f'"{"w" * 40}"', "],"),
        *('"c": [', "[1, 2],", "[3, 4]", "],"),
        '"d": [1e30, 1e-7, "1e+05"],',
        '"e": [',
        "1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010,",
        "1011, 1012, 1013",
        "]",
    ]
