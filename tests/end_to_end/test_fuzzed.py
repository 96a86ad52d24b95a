"""What scripts/fuzz.py, and large inputs, have found.

Where a cost grew with the square of the size, the size is one that would take hours, so no clock is needed.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.build import STRING, at_x, record, rules, schema_findings, tool
from helpers.desk import Desk
from helpers.running import ROOT, cli, write

from mcpver import McpverError
from mcpver.clients.documents.code import read_code
from mcpver.clients.documents.words import read_flag_values
from mcpver.clients.files import ClientFile, FileLocation
from mcpver.clients.policy import ClientTool, Decision, Policy
from mcpver.clients.rule_builders import make_name_rule
from mcpver.config.reading import parse_config
from mcpver.lock.lock_file import read_lock
from mcpver.migrations.steps.replace_values import Replacement, ReplaceValues
from mcpver.migrations.steps.value_editing import ABSENT
from mcpver.protocol.event_stream import EventSplitter
from mcpver.support.documents.node import UnreadableDocumentError
from mcpver.support.documents.toml import read_toml
from mcpver.support.secrets.redaction import Redactor

LONG = 500_000


def file_of(name, text):
    return ClientFile(FileLocation(Path(name), name), text, "utf-8")


def test_every_target_of_the_fuzzer_runs(tmp_path):
    command = [sys.executable, ROOT / "scripts/fuzz.py", "--seconds", "0"]
    result = subprocess.run(command, capture_output=True, text=True, env={"HOME": str(tmp_path)})
    assert result.stdout.count("1 cases, 0 kinds of failure") == 14, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [('"denied"', r'"\ud800"'), ('"name": "find"', '"nam": "find"'), ('"name": "refund"', '"name": "a"')],
)
def test_a_damaged_lock_is_refused(tmp_path, old, new):
    path = tmp_path / "mcpver.lock"
    path.write_text((ROOT / "tests/stored/lock-format-1.lock").read_text().replace(old, new))
    with pytest.raises(McpverError, match="is damaged"):
        read_lock(path)


def test_a_value_is_supplied_to_a_schema_with_malformed_properties():
    schema = {"type": "object", "properties": 7}
    assert ReplaceValues(("a",), replacements=(Replacement(ABSENT, 1),)).convert_schema(schema) == schema


def test_a_path_past_the_limit_is_refused():
    text = '[server]\nname = "a"\n[[convert]]\ntool = "t"\nparam = "a"\nto = "%s"'
    assert parse_config(Path("mcpver.toml"), text % ".".join("b" * 64)).config.convert
    with pytest.raises(McpverError, match="limit of 64 steps"):
        parse_config(Path("mcpver.toml"), text % ".".join("b" * 65))


def test_new_data_replaces_a_data_line_that_has_no_colon():
    [event] = EventSplitter().feed(b"id: 7\ndata\ndata: 1\n\n")
    assert event.with_data(b"2") == b"id: 7\ndata: 2\n\n"


def test_a_long_event_after_a_comment():
    splitter = EventSplitter()
    chunks = [b": alive\ndata: 0\n", *[b"data: 1\n"] * 200_000, b"\n"]
    [event] = [event for chunk in chunks for event in splitter.feed(chunk)]
    assert event.raw == b"".join(chunks)


@pytest.mark.parametrize("line", ["a = " + "9" * 5_000, "a." * LONG + "a = 1"], ids=["number", "key"])
def test_toml_beyond_the_standard_parser_is_refused(line):
    with pytest.raises(McpverError, match="too deep, or too long"):
        parse_config(Path("mcpver.toml"), line)
    with pytest.raises(UnreadableDocumentError):
        read_toml(line)


@pytest.mark.parametrize(("quote", "is_python"), [('"', True), ("`", False)])
def test_a_string_of_escaped_quotes_that_never_ends(quote, is_python):
    code = f"x = {quote}" + f"\\{quote}" * 200_000 + "\nf(['refund'])"
    assert read_code(code, is_python=is_python).items()[0].items()[0].text == "refund"


def test_blank_lines_in_a_script():
    assert file_of("a.sh", "claude --print" + "\n" * LONG).find_commands() == [(0, 14)]


def test_workflow_expressions_that_never_end():
    text = "--deny-tool shop " + "${{" * LONG
    assert next(read_flag_values(text, "deny-tool", 0, len(text))).text == "shop"


def test_spaces_after_a_rule(tmp_path):
    desk, text = Desk(tmp_path), '{"permissions": {"deny": ["mcp__shop__refund"%s' + " " * LONG + "]}}"
    desk.write(".claude/settings.json", text % "")
    assert desk.stale("--fix") == []
    assert desk.read(".claude/settings.json") == text % ', "mcp__shop__refund_order"'


def test_a_rule_that_spells_a_name_is_tried_only_on_that_tool():
    file, tried = file_of("a.json", json.dumps([f"t{n}" for n in range(50)])), []
    listed = [make_name_rule(file, node, Decision.DENY, None) for node in file.root.items()]
    for rule in listed:
        rule.matches = lambda _, rule=rule: not tried.append(rule)
    assert Policy(listed, Decision.ASK).judge(ClientTool("s", "t7")).matched == tried == [listed[7]]


def test_blank_lines_in_a_description(tmp_path):
    path = write(tmp_path / "t.json", [tool("quote", "Price it." + "\n" * LONG + "Not now. Deprecated.")])
    result = cli("lint", path, "--format", "json")
    assert "quote" in [finding["name"] for finding in json.loads(result.stdout)["findings"]]


@pytest.mark.parametrize("count", [float("inf"), float("nan")])
@pytest.mark.parametrize("keyword", ["maxLength", "minProperties", "minItems"])
def test_a_count_that_is_no_number(keyword, count):
    assert "schema-invalid" in rules(at_x({"maximum": 5}, {"maximum": 4, keyword: count}))


@pytest.mark.parametrize("broken", [{"then": {"required": "a"}}, {"prefixItems": {}}])
def test_a_malformed_keyword_does_not_make_a_schema_an_older_dialect(broken):
    old = record(x={"const": "a"}, y=STRING)
    new = record(x={"const": "a"}, y={**STRING, **broken})
    assert rules(schema_findings(old, new)) == ["schema-invalid"]


@pytest.mark.parametrize("older", [{"$id": "#/first"}, {"items": [{}]}])
def test_an_older_keyword_does_not_switch_newer_ones_off(older):
    def pair(**first):
        return {"type": "array", "prefixItems": [{"type": "integer", **first}], "items": STRING}

    assert rules(at_x(pair(), pair(**older), "output")) == ["schema-invalid"]


def test_json_in_strings_that_is_too_deep_to_search_is_redacted_whole():
    value = {"password": "hunter22"}
    for _ in range(3):
        value = '{"a":' * 190 + json.dumps(value) + "}" * 190
    assert "hunter22" not in Redactor([]).redacted(value, "")
