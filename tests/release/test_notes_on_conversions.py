"""The notes and the history tell of conversions, splits and families, and promise only what is proved."""

import json
from datetime import date

import pytest
from helpers.build import INTEGER, NUMBER, STRING, array, record, tool

from mcpver import Contract
from mcpver.migrations.declarations import Conversion, Migrations, NameChange, Removal, ValueChange
from mcpver.release.history.notes import build_notes
from mcpver.release.history.notes_formats import (
    notes_as_json,
    notes_as_markdown,
    notes_as_text,
    notes_for_slack,
)
from mcpver.release.history.timeline import (
    build_timeline,
    timeline_as_json,
    timeline_as_markdown,
    timeline_as_text,
)
from mcpver.release.history.timeline_page import timeline_as_html
from mcpver.release.history.transitions import compare_releases
from mcpver.release.store.records import Release, ReleaseRecord, ReleaseStamp

RELEASED = {"since": "2.0.0", "sunset": date(2027, 6, 1)}


def transition(old, new, *migrations):
    record = ReleaseRecord(migrations=Migrations.of(list(migrations)))
    return compare_releases(
        Release(ReleaseStamp(version="1.0.0"), Contract(tools=tuple(old))),
        Release(ReleaseStamp(version="2.0.0"), Contract(tools=tuple(new)), record),
    )


def notes_of(*arguments):
    return build_notes(transition(*arguments), "shop")


def find(**properties):
    return [tool("find", schema=record(**properties))]


def test_a_conversion_that_serves_every_old_call_says_so():
    values = (ValueChange("asc", "ASC"),)
    conversion = Conversion("find", "order", values=values, **RELEASED)
    text = notes_as_text(notes_of(find(order={"enum": ["asc"]}), find(order={"enum": ["ASC"]}), conversion))
    assert 'find.order (in order, "asc" is now "ASC"). Old form: converted. Sunset 2027-06-01.' in text
    assert "All old calls work for find." in text


def test_calls_that_get_an_error_are_named_with_an_example():
    conversion = Conversion("find", "tags", cast="join", **RELEASED)
    notes = notes_of(find(tags=array(STRING)), find(tags=STRING), conversion)
    [calls] = notes_as_json(notes)["old_calls"]
    assert calls["status"] == "some"
    assert "tags" in calls["exceptions"][0]["example"]
    for text in (notes_as_text(notes), notes_as_markdown(notes), str(notes_for_slack(notes))):
        assert "Not working: some calls get an error" in text
        assert "old calls work" not in text


def test_a_change_of_unit_in_place_is_promised_only_under_a_pin():
    conversion = Conversion("find", "budget", scale=100, **RELEASED)
    text = notes_as_text(notes_of(find(budget=NUMBER), find(budget=NUMBER), conversion))
    assert "Old form: converted only under a pin." in text
    assert "update your calls to find, run the server behind mcpver proxy with a pin to 1.0.0" in text
    assert "keep working" not in text


def test_an_alias_is_not_called_whole_while_a_break_remains():
    new = [tool("search", schema=record(limit={**INTEGER, "maximum": 50}))]
    text = notes_as_text(
        notes_of(find(limit=INTEGER), new, NameChange("find", "search", "forward", **RELEASED))
    )
    assert "Old name: forwarded, but some calls do not work." in text


def test_a_split_and_a_dispatcher():
    old = [tool("labels", schema=record("action", action={"enum": ["add", "drop"]})), *find(q=STRING)]
    new = [tool("add"), tool("drop"), tool("run", schema=record(name=STRING, arguments={"type": "object"}))]
    change = transition(
        old,
        new,
        NameChange("labels", "add", "forward", when={"action": "add"}, **RELEASED),
        NameChange("labels", "drop", "error", when={"action": "drop"}, since="2.0.0"),
        NameChange(
            "find", "run", "forward", params={"*": "arguments.*"}, constants={"name": "find"}, **RELEASED
        ),
    )
    text = notes_as_text(build_notes(change, "shop"))
    assert 'labels → add (when action = "add"). Old name: forwarded' in text
    assert 'labels → drop (when action = "drop"). Old name: gets an error' in text
    assert 'find → run (name = "find", * → arguments.*). Old name: forwarded.' in text
    assert "A rule on a merged tool" in text
    timeline = build_timeline("shop", [change])
    assert 'split into add (for action = "add"), drop' in timeline_as_text(timeline)
    [event] = json.loads(timeline_as_json(timeline))["tools"]["labels"]
    assert (event["event"], event["to"], event["parts"]) == ("split", None, ["add", "drop"])


def test_a_declared_removal_is_no_guess():
    old, new = [tool("get_parcel", "Show a parcel.")], [tool("fetch_parcel", "Show a parcel.")]
    assert "probably" in notes_as_text(notes_of(old, new))
    text = notes_as_text(notes_of(old, new, Removal("get_parcel", since="2.0.0")))
    assert "get_parcel: tool removed." in text
    assert "probably" not in text


def test_a_prefix_on_many_tools_is_one_line():
    names = [f"job_{number}" for number in range(73)]
    members = [NameChange(name, f"jira_{name}", "error", family="*", since="2.0.0") for name in names]
    notes = notes_of(map(tool, names), [tool(f"jira_{name}") for name in names], *members)
    markdown = notes_as_markdown(notes)
    [line] = [line for line in markdown.splitlines() if "`job_72`" in line]
    assert line.startswith("73 tools renamed: `*` → `jira_*`.")
    assert (len(notes.moves), len(notes.old_calls)) == (73, 1)
    assert len(notes.changes) == 1
    assert "jira_job_7" not in str(notes_for_slack(notes))


def test_a_guessed_prefix_is_one_line_too():
    names = ["get_issue", "list_boards", "add_comment", "close_sprint"]
    old, new = ([tool(prefix + name, f"Does {name}.") for name in names] for prefix in ("", "jira_"))
    assert "4 tools probably renamed: * → jira_*. Each old name: fails." in notes_as_text(notes_of(old, new))


@pytest.mark.parametrize("render", [timeline_as_markdown, timeline_as_html, None])
def test_a_servers_values_stay_text(render):
    hostile = "<img src=x>|\n# [a](b) \x1b[2J"
    conversion = Conversion("find", "order", values=(ValueChange(hostile, "new"),), **RELEASED)
    change = transition(find(order={"enum": [hostile]}), find(order={"enum": ["new"]}), conversion)
    page = (
        render(build_timeline("shop", [change])) if render else notes_as_markdown(build_notes(change, "shop"))
    )
    assert "img src=x" in page
    assert not any(mark in page.replace("\\<", "") for mark in ("<img", "\x1b", "\n# [a]"))
