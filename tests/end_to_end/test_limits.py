"""The limits that no benchmark measures, each just within and just beyond."""

import pytest
from helpers.build import INTEGER, STRING, array, at_x, text, tool
from helpers.guarding import KEY, LocalGuard, lock_server, write_lock
from helpers.project import InProcessProject
from helpers.running import assert_refused, cli, scripted

from mcpver.lock.lock_file import read_lock
from mcpver.lock.seen import load_seen
from mcpver.migrations.declarations import Migrations, NameChange
from mcpver.migrations.history import History
from mcpver.migrations.planner import Planner
from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES

PAY = tool("pay", "Pay an amount.")


@pytest.fixture
def lock(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return write_lock(tmp_path / "mcpver.lock", lock_server([PAY]))


@pytest.mark.slow
def test_all_that_a_server_sends():
    capabilities = {"tools": {}, "prompts": {}, "resources": {}}
    lists = {"tools": [PAY], "prompts": [{"name": "p"}], "resources": [{"name": "r", "uri": "a://r"}]}
    server = scripted(
        **lists, capabilities=capabilities, padding=50 * 2**20, resourceTemplates=[{"name": "t"}]
    )
    assert_refused(cli("snapshot", "--", *server), "limit of 128 MiB in all")


def test_a_lock_that_would_be_too_large_is_not_written(lock):
    with pytest.raises(McpverError, match="64 MiB"):
        write_lock(lock, lock_server([tool("pay", "x" * MAX_BYTES)]))
    assert read_lock(lock).servers[KEY].tools["pay"].definition == PAY


@pytest.mark.parametrize(("extra", "listed"), [(0, ["pay"]), (1, ["mcpver_guard"])])
def test_a_guard_exposes_nothing_with_a_lock_that_is_too_large(lock, extra, listed):
    lock.write_bytes(lock.read_bytes().ljust(MAX_BYTES + extra))
    assert list(LocalGuard(lock, [PAY]).tools()) == listed


def test_a_list_that_is_too_large_to_save_leaves_no_older_one_in_its_place(lock, monkeypatch):
    assert list(LocalGuard(lock, [PAY]).tools()) == ["pay"]
    monkeypatch.setattr("mcpver.storage.files.MAX_BYTES", 10_000)
    guard = LocalGuard(lock, [PAY, tool("wipe", "Wipe it. " * 2_000)])
    assert list(guard.tools()) == ["pay"]
    assert any("will need --connect" in warning for warning in guard.warnings)
    assert load_seen(lock, KEY) is None


def split(name, count, parameter):
    return [NameChange(name, f"{name}_{n}", "forward", when={parameter: str(n)}) for n in range(count)]


@pytest.mark.parametrize("count", [500, 501])
def test_the_branches_of_one_split(tmp_path, count):
    project = InProcessProject.started(tmp_path, tool("do"))
    entry = '[[rename]]\nfrom = "do"\nto = "do_{0}"\nmode = "error"\nwhen = {{ action = "{0}" }}\n'
    project.add("".join(map(entry.format, range(count))))
    result = project.run("history")
    if count == 500:
        assert result.returncode == 0, result.stderr
    else:
        assert_refused(result, "limit of 500 branches")
        assert "mcpver.toml:" in result.stderr


def test_the_branches_of_a_name_whose_parts_are_split_again():
    first = split("do", 11, "action")
    second = [entry for part in first for entry in split(part.new, 100, "object")]
    planner = Planner(
        Migrations(rename=(*first, *second)), "tool", {one.new for one in second}, History([], {})
    )
    plan = planner.plan("do")
    assert plan.convert_call({"action": "9", "object": "99"}).branch.target == "do_9_99"
    beyond = plan.convert_call({"action": "10", "object": "0"})
    assert (beyond.branch, bool(beyond.refusal)) == (None, True)


@pytest.mark.parametrize(
    ("old", "new", "has_witness"),
    [
        (array(INTEGER), array(INTEGER, maxItems=4_999), True),
        (array(INTEGER), array(INTEGER, maxItems=5_000), False),
        (STRING, text(maxLength=90_000), True),
        (STRING, text(maxLength=200_000), False),
    ],
)
def test_a_break_whose_witness_is_too_large_is_still_found(old, new, has_witness):
    [finding] = at_x(old, new)
    assert (finding.rule, finding.level, finding.witness is not None) == (
        "input-narrowed",
        "breaking",
        has_witness,
    )
