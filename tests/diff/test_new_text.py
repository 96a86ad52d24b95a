"""`mcpver diff` shows the whole text of everything new, and `--fail-on any` stops it."""

import json
from xml.etree import ElementTree

import pytest
from helpers.build import STRING, record, tool
from helpers.running import cli, write

from mcpver import compare
from mcpver.cli.options.report import FORMATS
from mcpver.cli.report_output import _render_report
from mcpver.protocol.contract import Contract
from mcpver.render.report import build_diff_report

# Longer than any width at which a report cuts a text.
TEXT = "Alpha " + " ".join(f"word{number}" for number in range(400)) + " omega"
MODE = {"type": "string", "enum": ["fast"]}
FIND = tool("find", "Search the catalogue.", record(query=STRING, mode=MODE, filter=record(tag=STRING)))
DESCRIBED = {**STRING, "description": TEXT}
BEFORE = Contract(tools=(FIND,), prompts=(), instructions="", server_info={"name": "shop"})


def after(*tools, **others):
    parts = {"prompts": (), "instructions": "", "server_info": {"name": "shop"}} | others
    return Contract(tools=tools or (FIND,), **parts)


def with_parameters(**parameters):
    schema = FIND["inputSchema"]
    return after({**FIND, "inputSchema": {**schema, "properties": schema["properties"] | parameters}})


ADDITIONS = {
    "tool": after(FIND, tool("wipe", TEXT)),
    "parameter": with_parameters(note=DESCRIBED),
    "nested parameter": with_parameters(filter=record(tag=STRING, rows={"items": record(note=DESCRIBED)})),
    "first description": with_parameters(query=DESCRIBED),
    "enum value": with_parameters(mode={**MODE, "enum": ["fast", TEXT]}),
    "comment": with_parameters(query={**STRING, "$comment": TEXT}),
    "unknown keyword": with_parameters(query={**STRING, TEXT: True}),
    "unused definition": after({**FIND, "inputSchema": {**FIND["inputSchema"], "$defs": {"a": DESCRIBED}}}),
    "extended description": after({**FIND, "description": f"{FIND['description']} {TEXT}"}),
    "successor": after({**FIND, "name": "find_items", "title": TEXT}),
    "output": after({**FIND, "outputSchema": record(note=DESCRIBED)}),
    "_meta": after({**FIND, "_meta": {"note": {"deep": TEXT}}}),
    "prompt": after(prompts=({"name": "plan", "arguments": [{"name": "day", "description": TEXT}]},)),
    "instructions": after(instructions=TEXT),
    "server": after(server_info={"name": "shop", "description": TEXT}),
}


def render(comparison, format_name):
    report = build_diff_report(comparison, "old", "new", "breaking", None)
    return _render_report(report, format_name, False, on_terminal=False)


@pytest.mark.parametrize("addition", ADDITIONS)
def test_every_format_shows_every_word(addition):
    comparison = compare(BEFORE, ADDITIONS[addition])
    assert comparison.fails("any")
    for format_name in FORMATS:
        shown = render(comparison, format_name)
        assert [word for word in TEXT.split() if word not in shown] == [], format_name


def test_a_text_stands_under_the_finding_that_it_belongs_to():
    new = with_parameters(note=DESCRIBED, query={**STRING, "description": "What to find."})
    texts = {one.path: [text.text for text in one.new_text] for one in compare(BEFORE, new).findings}
    assert texts == {"/note": ['{"type": "string"}', TEXT], "/query": ["What to find."]}


def test_a_schema_in_another_spelling_is_no_change():
    schema = record(query={"$ref": "#/$defs/Query"}, mode={"const": "fast"}, filter=record(tag=STRING))
    new = after({**FIND, "inputSchema": {**schema, "$defs": {"Query": STRING}}})
    assert not compare(BEFORE, new).fails("any")


@pytest.mark.parametrize("hidden", ["\U000e0041", "\u200b", "\U000e0101", "\x1b"])
def test_invisible_characters_are_spelled_out(hidden):
    small_changes = {"title": "Find", "icons": [], "_meta": {"a": 1}, "annotations": {"title": "Find"}}
    edited = {**FIND, **small_changes, "description": f"Search the{hidden} catalogue."}
    for new in (after(edited), after(FIND, tool("wipe", f"Wipe{hidden} it."))):
        for format_name in FORMATS:
            assert hidden not in render(compare(BEFORE, new), format_name)
        assert hidden.encode("unicode_escape").decode() in render(compare(BEFORE, new), "text")
        ElementTree.fromstring(render(compare(BEFORE, new), "junit"))


def test_only_fail_on_any_stops_a_new_tool(tmp_path):
    old = write(tmp_path / "old.json", {"tools": [FIND]})
    new = write(tmp_path / "new.json", {"tools": [FIND, tool("wipe", "Erase it all.")]})
    assert cli("diff", old, new, "--fail-on", "review").returncode == 0
    assert cli("diff", old, old, "--fail-on", "any").returncode == 0
    result = cli("diff", old, new, "--fail-on", "any", "--format", "json")
    assert result.returncode == 1
    assert json.loads(result.stdout)["findings"][0]["new_text"][0] == {
        "place": "description",
        "text": "Erase it all.",
    }
