"""A conversion is accepted only if the schemas prove it and the definitions give evidence for it."""

import pytest
from helpers.build import BOOLEAN, INTEGER, NUMBER, STRING, accepts, array, record, tool

import mcpver
from mcpver.migrations.proof.release_pair import ReleasePair
from mcpver.release.gate.conversions import is_schema_break
from mcpver.release.gate.migration_findings import declaring_command
from mcpver.release.history.accepted_guesses import accept_safe_guesses
from mcpver.release.history.transitions import compare_releases
from mcpver.release.store.records import Release, ReleaseStamp

OBJECT = record(a=STRING)
TIME = {"type": "string", "format": "date-time"}


def about(schema, description):
    return {**schema, "description": description}


def enum(*values, **keywords):
    return {"type": "string", "enum": list(values), **keywords}


def hook(**members):
    return {"anyOf": [STRING, record("url", url=STRING, **members)]}


def detect(old, new):
    releases = [
        Release(ReleaseStamp(version=version), mcpver.Contract(tools=(definition,)))
        for version, definition in (("1.0.0", old), ("2.0.0", new))
    ]
    return accept_safe_guesses(compare_releases(*releases), "forward")


def detect_in_arguments(old, new):
    return detect(tool("t", "Search.", old), tool("t", "Search.", new))


def plan_of(guesses):
    old, new = guesses.transition.old, guesses.transition.new
    tools = [release.contract.callables("tool") for release in (old, new)]
    return ReleasePair("tool", *tools, new.record.migrations).plan_for_old_callers("t")


def list_breaks(guesses):
    return [finding.message for finding in guesses.transition.comparison.findings if is_schema_break(finding)]


# The old parameters, the new ones, an old call, and what the server gets.
ACCEPTED = {
    "case": (record(x=enum("asc", "desc")), record(x=enum("ASC", "DESC")), {"x": "asc"}, {"x": "ASC"}),
    "separators": (
        record(x=enum("in-progress", "done")),
        record(x=enum("inProgress", "done")),
        {"x": "in-progress"},
        {"x": "inProgress"},
    ),
    "short form": (
        record(x=enum("asc", "desc")),
        record(x=enum("ascending", "descending")),
        {"x": "desc"},
        {"x": "descending"},
    ),
    "spelling": (
        record(x=enum("cancelled", "open")),
        record(x=enum("canceled", "open")),
        {"x": "cancelled"},
        {"x": "canceled"},
    ),
    "type prefix": (
        record(x=enum("open", "closed")),
        record(x=enum("STATE_OPEN", "STATE_CLOSED")),
        {"x": "open"},
        {"x": "STATE_OPEN"},
    ),
    "all by omission": (
        record(x=enum("open", "closed", "all")),
        record(x=about(enum("open", "closed"), "By default both are listed.")),
        {"x": "all"},
        {},
    ),
    "items of a list": (
        record(x=array(enum("a", "b"))),
        record(x=array(enum("A", "B"))),
        {"x": ["b", "a"]},
        {"x": ["B", "A"]},
    ),
    "boolean to enum": (record(x=BOOLEAN), record(x=enum("on", "off", "auto")), {"x": False}, {"x": "off"}),
    "boolean to its own name": (
        record(private=BOOLEAN),
        record(visibility=enum("public", "private")),
        {"private": False},
        {"visibility": "public"},
    ),
    "boolean with a verb": (
        record(ignore_drafts=BOOLEAN),
        record(drafts=enum("include", "skip", "only")),
        {"ignore_drafts": True},
        {"drafts": "skip"},
    ),
    "boolean whose text names both values": (
        record(rich=about(BOOLEAN, "If true, returns HTML, otherwise text.")),
        record(format=enum("text", "html")),
        {"rich": True},
        {"format": "html"},
    ),
    "boolean whose text names its default": (
        record(small=about(BOOLEAN, "Whether to return less (as CSV). Default is false, which gives XML.")),
        record(format=enum("csv", "xml", default="csv")),
        {},
        {"format": "xml"},
    ),
    "switch that narrows": (
        record(only_errors=BOOLEAN),
        record(level=about(enum("error", "warning"), "By default all are listed.")),
        {"only_errors": True},
        {"level": "error"},
    ),
    "switches that share an enum": (
        record(only_open=BOOLEAN, only_closed=BOOLEAN),
        record(state=about(enum("open", "closed"), "If omitted, both.")),
        {"only_open": False, "only_closed": True},
        {"state": "closed"},
    ),
    "switch beside one for the other values": (
        record(ignore_drafts=BOOLEAN, drafts_only=BOOLEAN),
        record(drafts=enum("include", "skip", "only")),
        {"ignore_drafts": True, "drafts_only": False},
        {"drafts": "skip"},
    ),
    "object to its shorthand": (
        record(hook=hook(token=STRING)),
        record(hook=STRING, hook_token=STRING),
        {"hook": {"url": "a", "token": "b"}},
        {"hook": "a", "hook_token": "b"},
    ),
    "shorthand that stays": (record(hook=hook()), record(hook=STRING), {"hook": "a"}, {"hook": "a"}),
    "initials": (
        record(x=enum("d", "w", "m")),
        record(x=enum("day", "week", "month")),
        {"x": "w"},
        {"x": "week"},
    ),
    "number to string": (record(id=INTEGER), record(id=STRING), {"id": 7}, {"id": "7"}),
    "string to integer": (record(id=STRING), record(id=INTEGER), {"id": "7"}, {"id": 7}),
    "join": (
        record(tags=array(STRING)),
        record(tags=about(STRING, "Tags, separated by semicolons")),
        {"tags": ["a", "b"]},
        {"tags": "a;b"},
    ),
    "split": (
        record(tags=about(STRING, "Comma-separated tags")),
        record(tags=array(STRING)),
        {"tags": "a,b"},
        {"tags": ["a", "b"]},
    ),
    "to-list": (record(label=STRING), record(labels=array(STRING)), {"label": "a"}, {"labels": ["a"]}),
    "from-list": (record(tag=array(STRING)), record(tag=STRING), {"tag": ["a"]}, {"tag": "a"}),
    "to-json": (record(x=OBJECT), record(x=about(STRING, "As JSON")), {"x": {"a": "b"}}, {"x": '{"a":"b"}'}),
    "from-json": (
        record(x=about(STRING, "As JSON")),
        record(x=OBJECT),
        {"x": '{"a":"b"}'},
        {"x": {"a": "b"}},
    ),
    "to-unix": (
        record(x=TIME),
        record(x=about(INTEGER, "Milliseconds since the epoch")),
        {"x": "1970-01-01T00:00:02Z"},
        {"x": 2000},
    ),
    "from-unix": (
        record(x=about(INTEGER, "Unix time")),
        record(x=TIME),
        {"x": 2},
        {"x": "1970-01-01T00:00:02Z"},
    ),
    "into an object": (
        record("city", "zip", city=STRING, zip=STRING),
        record("address", address=record("city", "zip", city=STRING, zip=STRING)),
        {"city": "Oslo", "zip": "1"},
        {"address": {"city": "Oslo", "zip": "1"}},
    ),
    "out of an object": (
        record(page=record(size=INTEGER)),
        record(page_size=INTEGER),
        {"page": {"size": 5}},
        {"page_size": 5},
    ),
    "renamed and cast": (record(userId=INTEGER), record(user_id=STRING), {"userId": 7}, {"user_id": "7"}),
    "changed default": (record(x=INTEGER | {"default": 5}), record(x=INTEGER | {"default": 9}), {}, {"x": 5}),
    "now required": (record(x=about(INTEGER, "Size (default: 5)")), record("x", x=INTEGER), {}, {"x": 5}),
    "new and required": (record(a=STRING), record("x", a=STRING, x=enum("v1")), {}, {"x": "v1"}),
}


@pytest.mark.parametrize(("old", "new", "call", "forwarded"), ACCEPTED.values(), ids=ACCEPTED)
def test_a_conversion_with_evidence_repairs_the_break(old, new, call, forwarded):
    guesses = detect_in_arguments(old, new)
    assert plan_of(guesses).convert_call(call).arguments == forwarded
    assert accepts(new, forwarded)
    assert list_breaks(guesses) == []


# The old parameters, the new ones, and the flags of the proposal, if there is one.
NOT_ACCEPTED = {
    "no word of JSON": (record(x=OBJECT), record(x=STRING), "--cast to-json"),
    "a path to JSON": (record(x=OBJECT), record(x=about(STRING, "Path of a JSON file")), "--cast to-json"),
    "JSON is denied": (record(x=OBJECT), record(x=about(STRING, "YAML, not JSON")), "--cast to-json"),
    "no separator": (record(tags=array(STRING)), record(tags=STRING), "--cast join"),
    "perhaps several": (record(tags=STRING), record(tags=array(STRING)), "--cast split"),
    "no unit of time": (record(x=TIME), record(x=about(INTEGER, "Since the epoch")), "--cast to-unix"),
    "a duration": (record(x=INTEGER), record(x=about(STRING, "How long, such as 30s")), "--cast string"),
    "a UUID": (record(x=INTEGER), record(x=STRING | {"format": "uuid"}), "--cast string"),
    "another word": (record(x=enum("a", "fast")), record(x=enum("a", "cheap")), "--values fast=cheap"),
    "a sign": (record(x=enum("a", "age")), record(x=enum("a", "-age")), """--values 'age="-age"'"""),
    "another scheme": (record(x=enum("a", "http")), record(x=enum("a", "https")), "--values http=https"),
    "removed": (record(a=STRING, x=INTEGER), record(a=STRING), "--drop"),
    "unit in place": (
        record(x=about(NUMBER, "Timeout in seconds")),
        record(x=about(NUMBER, "Timeout in milliseconds")),
        "--scale 1000",
    ),
    "unit in the name": (
        record(timeout_seconds=INTEGER),
        record(timeout_ms=INTEGER),
        "--to timeout_ms --scale 1000",
    ),
    "unit in the default": (
        record(x=INTEGER | {"default": 30}),
        record(x=INTEGER | {"default": 30_000}),
        "--scale 1000",
    ),
    "unit on one side": (record(timeout=INTEGER), record(timeout_ms=INTEGER), "--to timeout_ms"),
    "another object's id": (record(id=STRING), record(owner=record(id=STRING)), "--to owner.id"),
    "a namesake far away": (
        record(country=about(STRING, "Where to search")),
        record(scraping=record(proxy=record(country=STRING))),
        "--to scraping.proxy.country",
    ),
    "a pattern that digits miss": (record(x=INTEGER), record(x=STRING | {"pattern": "^[A-Z]+$"}), None),
    **{
        text: (record(x=about(BOOLEAN, text)), record(format=enum("csv", "xml")), None)
        for text in (
            "Whether to skip CSV. If false, XML is left out too.",
            "Return CSV (default: false). XML is larger.",
            "Results are XML. Default is false, enable for CSV.",
            "If true, returns CSV. If false, returns XML or CSV.",
            "If not true, returns CSV. If not false, returns XML.",
        )
    },
    "a default that narrows too": (
        record(only_errors=BOOLEAN),
        record(level=enum("error", "info", "debug", default="info")),
        "--to level --values true=error --values false",
    ),
    "a switch that adds": (
        record(include_errors=BOOLEAN),
        record(level=about(enum("error", "warning"), "By default all are listed.")),
        None,
    ),
    "a switch that is on by default": (
        record(only_open=BOOLEAN | {"default": True}),
        record(state=about(enum("open", "closed"), "If omitted, both.")),
        None,
    ),
    "a member with no place": (record(hook=hook(token=STRING)), record(hook=STRING), "--to hook"),
    "an object with no shorthand": (
        record(user=record("id", id=STRING)),
        record(user=STRING),
        "--cast to-json",
    ),
    "unknown meanings": (record(x=BOOLEAN), record(x=enum("full", "brief")), None),
}


@pytest.mark.parametrize(("old", "new", "flags"), NOT_ACCEPTED.values(), ids=NOT_ACCEPTED)
def test_a_conversion_without_evidence_is_at_most_proposed(old, new, flags):
    guesses = detect_in_arguments(old, new)
    assert guesses.accepted == []
    if flags:
        assert [declaring_command(found.entry).split(maxsplit=3)[3] for found in guesses.proposed] == [flags]


def test_a_docstring_counts_as_the_description_of_a_parameter():
    text = "Search.\n\nArgs:\n    tags: A comma-separated list."
    guesses = detect(tool("t", text, record(tags=array(STRING))), tool("t", text, record(tags=STRING)))
    assert [entry.cast for entry in guesses.accepted] == ["join"]


def test_moved_and_cast_fields_of_a_result_come_back():
    old = record("total", "rows", total=INTEGER, rows=array(record("id", id=INTEGER)))
    new = record("meta", "rows", meta=record("total", total=INTEGER), rows=array(record("id", id=STRING)))
    guesses = detect(tool(outputSchema=old), tool(outputSchema=new))
    result = plan_of(guesses).branches[0].convert_result({"meta": {"total": 1}, "rows": [{"id": "7"}]})
    assert result == {"total": 1, "rows": [{"id": 7}]}
    assert list_breaks(guesses) == []


def test_a_recursive_schema_does_not_stall_detection():
    def tree(kind):
        node = record(left={"$ref": "#/$defs/n"}, right={"$ref": "#/$defs/n"})
        return record(root={"$ref": "#/$defs/n"}, x=kind) | {"$defs": {"n": node}}

    assert [entry.path for entry in detect_in_arguments(tree(INTEGER), tree(STRING)).accepted] == ["x"]
