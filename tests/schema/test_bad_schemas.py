"""Invalid, cyclic, remote and enormous schemas are findings on one tool. The rest is still compared."""

import pytest
from helpers.build import INTEGER, NUMBER, STRING, compare_tools, record, rules, schema_findings, tool
from helpers.running import http_mock


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def nested(leaf, depth):
    for _ in range(depth):
        leaf = record("x", x=leaf)
    return leaf


def chain(leaf, length, link):
    definitions = {f"d{i}": link(ref(f"d{i + 1}")) for i in range(length)}
    return {**record("x", x=ref("d0")), "$defs": {**definitions, f"d{length}": leaf}}


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (record(x={"type": "int"}), 'at /properties/x/type, "int" is not a valid type'),
        (record(x={**STRING, "required": True}), "true is not a valid required"),
        (record(x="string"), '"string" is not a schema'),
        (record(x={**STRING, "pattern": "(unclosed"}), "is not a regular expression"),
        (record(x={"maximum": float("inf")}), "is not a valid maximum"),
        (record(x=ref("missing")), "points at nothing"),
        ({**record(x=ref("a")), "$defs": {"a": {"allOf": [ref("b")]}, "b": ref("a")}}, "cycle"),
        ({**record(x=STRING), "$defs": {"unused": {"type": 3}}}, "at /$defs/unused/type"),
        ({"type": "array", "items": STRING}, 'lacks "type": "object"'),
        ("object", "not an object"),
    ],
)
def test_a_schema_that_becomes_invalid(broken, cause):
    old = [tool("a", schema=record(x=STRING)), tool("b", schema=record(n=NUMBER))]
    new = [tool("a", schema=broken), tool("b", schema=record(n=INTEGER))]
    first, second = compare_tools(old, new).findings
    assert (first.name, first.rule, second.name, second.rule) == (
        "a",
        "schema-invalid",
        "b",
        "input-narrowed",
    )
    assert cause in first.message
    assert compare_tools(new, new).findings == ()
    assert rules(compare_tools(new[1:], new)) == ["schema-invalid", "tool-added"]


def test_a_flaw_that_was_already_there_hides_no_break():
    old, new = (record(x={"type": "int"}, n=kind) for kind in (NUMBER, INTEGER))
    [finding] = schema_findings(old, new)
    assert (finding.rule, finding.witness) == ("input-narrowed", None)


def test_what_replaces_a_flaw_is_undecided():
    assert rules(schema_findings(record(x=ref("missing")), record(x=STRING))) == [
        "metadata-changed",
        "undecided",
    ]


def test_a_pattern_in_another_regex_dialect_is_not_called_invalid():
    odd = tool("b", schema=record(x={**STRING, "pattern": r"^[\w-.]+\_$"}))
    assert rules(compare_tools([], [odd])) == ["tool-added"]
    assert rules(schema_findings(record(x=STRING), odd["inputSchema"])) == ["undecided"]


def test_a_remote_reference_is_never_fetched():
    with http_mock(lambda exchange: exchange.send(200, STRING)) as (url, seen):
        [finding] = schema_findings(record(x=STRING), {**record(x={"$ref": f"{url}/x.json"}), "$schema": url})
    assert (finding.rule, "never fetched" in finding.message, seen) == ("schema-invalid", True, [])


def test_the_deepest_schema_within_the_limit_is_analysed():
    [finding] = schema_findings(nested(NUMBER, 64), nested(INTEGER, 64))
    assert (finding.rule, finding.witness.kind) == ("input-narrowed", "rejected")


@pytest.mark.parametrize(
    "build",
    [
        lambda leaf: nested(leaf, 65),
        lambda leaf: chain(leaf, 100, lambda target: record(x=target)),
        lambda leaf: chain(leaf, 20_000, lambda target: record(x=target)),
        lambda leaf: chain(leaf, 1_500, lambda target: target),
        lambda leaf: chain(leaf, 40, lambda target: {"allOf": [target, target]}),
    ],
    ids=["nesting", "path", "span", "aliases", "fan-out"],
)
def test_a_schema_past_a_limit_is_undecided(build):
    assert rules(schema_findings(build(NUMBER), build(INTEGER))) == ["undecided"]


def test_exponentially_many_paths_are_not_all_walked():
    old, new = (
        chain(leaf, 40, lambda target: record("a", "b", a=target, b=target)) for leaf in (NUMBER, INTEGER)
    )
    assert set(rules(schema_findings(old, new))) == {"input-narrowed"}


def test_a_wide_object_is_localised():
    properties = {f"p{i}": NUMBER for i in range(3_000)}
    [finding] = schema_findings(record(**properties), record(**{**properties, "p7": INTEGER}))
    assert finding.witness.value == {"p7": 1.5}


def test_a_lone_surrogate_is_no_obstacle():
    old, new = (record(x={**kind, "description": "\ud800"}) for kind in (NUMBER, INTEGER))
    assert rules(schema_findings(old, new)) == ["input-narrowed"]


def test_a_schema_whose_smallest_value_is_enormous_still_fails_the_diff():
    old, new = NUMBER, INTEGER
    for _ in range(6):
        old, new = ({"type": "array", "minItems": 30, "items": items} for items in (old, new))
    assert rules(schema_findings(record(x=old), record(x=new))) == ["undecided"]


def test_many_choices_that_must_all_hold_are_not_multiplied_out():
    old, new = (
        {"allOf": [{"anyOf": [{"required": [f"a{i}"]}, {"required": [f"b{i}"]}]} for i in range(count)]}
        for count in (20, 21)
    )
    assert rules(schema_findings(record(x=old), record(x=new))) == ["undecided"]
