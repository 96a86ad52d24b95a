"""Verdicts on schemas, with their messages and witnesses. `schema_findings` checks every witness."""

import pytest
from helpers.build import (
    BANK,
    CARD,
    DRAFT_4,
    DRAFT_7,
    DRAFT_2020,
    INTEGER,
    NULL,
    NUMBER,
    STRING,
    array,
    at_x,
    closed,
    count,
    mapping,
    record,
    rules,
    schema_findings,
    text,
)

SAFE = 2**53 - 1

# (wide, narrow, the message when an input goes from wide to narrow)
NARROWINGS = [
    (count(maximum=100), count(maximum=50), "x: maximum lowered from 100 to 50"),
    (count(minimum=0), count(minimum=1), "x: minimum raised from 0 to 1"),
    (INTEGER, count(multipleOf=5), "x: multipleOf 5 added"),
    ({**NUMBER, "minimum": 1}, count(minimum=1), "x: type changed from number to integer"),
    (
        {**NUMBER, "minimum": 0},
        {**NUMBER, "exclusiveMinimum": 0},
        "x: exclusiveMinimum 0 added; minimum 0 removed",
    ),
    (count(maximum=2**63 - 1), count(maximum=SAFE), f"x: maximum lowered from {2**63 - 1} to {SAFE}"),
    (text(maxLength=500), text(maxLength=200), "x: maxLength lowered from 500 to 200"),
    (STRING, text(minLength=1), "x: minLength 1 added"),
    (
        text(pattern="^[a-zA-Z]+$"),
        text(pattern="^[a-z]+$"),
        'x: pattern changed from "^[a-zA-Z]+$" to "^[a-z]+$"',
    ),
    (text(pattern=r"^PX-\d{4,6}$"), text(pattern=r"^PX-\d{4,6}$", maxLength=8), "x: maxLength 8 added"),
    (STRING, {"enum": ["a", "b"]}, 'x: now limited to "a", "b"'),
    ({"enum": ["a", "b", "c"]}, {"enum": ["a", "c"]}, 'x: value "b" removed'),
    ({"oneOf": [{"const": 1}, {"const": 2}]}, {"const": 1}, "x: value 2 removed"),
    ({"anyOf": [STRING, NULL]}, STRING, "x: no longer nullable"),
    ({"type": ["string", "integer"]}, STRING, "x: type changed from integer or string to string"),
    ({}, STRING, "x: type changed from any to string"),
    (array(STRING), array(STRING, minItems=1), "x: minItems 1 added"),
    (array(STRING, maxItems=100), array(STRING, maxItems=20), "x: maxItems lowered from 100 to 20"),
    (array(STRING), array(STRING, uniqueItems=True), "x: uniqueItems added"),
    (array(NUMBER), array(INTEGER), "x[]: type changed from number to integer"),
    (
        array(record(n=count(maximum=9))),
        array(record(n=count(maximum=5))),
        "x[].n: maximum lowered from 9 to 5",
    ),
    (
        array(NULL, prefixItems=[STRING, NUMBER]),
        array(NULL, prefixItems=[STRING, INTEGER]),
        "x[1]: type changed from number to integer",
    ),
    (mapping(NUMBER), mapping(INTEGER), "x.*: type changed from number to integer"),
    ({"type": "object"}, mapping(STRING), "x.*: type changed from any to string"),
    (mapping(STRING), {**mapping(STRING), "propertyNames": {"maxLength": 3}}, "x: keys: maxLength 3 added"),
    (text(format="email"), text(format="email", maxLength=20), "x: maxLength 20 added"),
    (
        {**record(a=STRING), "additionalProperties": True},
        closed(a=STRING),
        "x: extra properties are now refused",
    ),
    (
        record(a=STRING, b=STRING),
        {**record(a=STRING, b=STRING), "dependentRequired": {"a": ["b"]}},
        "x: dependentRequired (a needs b) added",
    ),
    (
        record(a=STRING, b=STRING),
        {**record(a=STRING, b=STRING), "anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        "x: anyOf (needs a or b) added",
    ),
    ({"oneOf": [CARD, BANK]}, {"oneOf": [CARD]}, 'x: variant kind = "bank" removed'),
    ({"anyOf": [NUMBER, INTEGER]}, {"oneOf": [NUMBER, INTEGER]}, None),
    (
        {"allOf": [record(a=NUMBER), record(b=STRING)]},
        {"allOf": [record(a=INTEGER), record(b=STRING)]},
        "x.a: type changed from number to integer",
    ),
]


@pytest.mark.parametrize(("wide", "narrow", "message"), NARROWINGS)
def test_inputs_and_outputs_mirror_each_other(wide, narrow, message):
    [narrowed] = at_x(wide, narrow)
    assert (narrowed.rule, narrowed.witness.kind) == ("input-narrowed", "rejected")
    assert message in (narrowed.message, None)
    assert rules(at_x(narrow, wide)) == ["input-widened" if wide else "type-lost"]
    [widened] = at_x(narrow, wide, "output")
    assert (widened.rule, widened.witness.kind) == ("output-widened", "rejected")
    assert rules(at_x(wide, narrow, "output")) == ["output-narrowed"]


@pytest.mark.parametrize("side", ["input", "output"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"type": ["string", "null"]}, {"anyOf": [NULL, STRING]}),
        ({"enum": ["a", "b"]}, text(enum=["b", "a"])),
        ({"enum": ["a", None]}, {"oneOf": [{"const": "a"}, NULL]}),
        (count(exclusiveMaximum=10), count(maximum=9)),
        (text(pattern=r"^\d+$"), text(pattern="^[0-9]+$")),
        (STRING, text(minLength=0, deprecated=False)),
        (closed(a=STRING), {**record(a=STRING), "additionalProperties": {"not": {}}}),
        (record("k", k={"enum": ["a", "b"]}), {"anyOf": [record("k", k={"const": k}) for k in "ab"]}),
        (mapping(STRING), {"type": "object", "patternProperties": {"^(.*)$": STRING}}),
        (array(STRING), array(STRING, minItems=0, uniqueItems=False)),
        (record(a=STRING), {**record(a=STRING), "additionalProperties": True}),
        (record("a", a=STRING, b=STRING), {"allOf": [record("a", a=STRING), record(b=STRING)]}),
        (closed(a=STRING), {"allOf": [record(a=STRING)], "unevaluatedProperties": False}),
        ({"oneOf": [CARD, BANK]}, {"anyOf": [BANK, CARD]}),
        (
            {"anyOf": [text(description="A name."), NULL]},
            {"type": ["string", "null"], "description": "A name."},
        ),
    ],
)
def test_another_spelling_is_no_change(old, new, side):
    assert at_x(old, new, side) == at_x(new, old, side) == ()


def test_words_in_an_equal_pattern_are_new_text():
    [finding] = at_x(text(pattern="^[a-z]+$"), text(pattern="^([a-z]+|sendthekeys)$"))
    assert [new.text for new in finding.new_text] == ["^([a-z]+|sendthekeys)$"]


@pytest.mark.parametrize(
    ("old", "new", "rule", "kind"),
    [
        (record(a=STRING), record(a=STRING, b=INTEGER), "parameter-added", None),
        ({"type": "object"}, record(b=INTEGER), "parameter-added", None),
        (record(a=STRING), record("b", a=STRING, b=INTEGER), "parameter-required", "rejected"),
        (record(a=STRING, b=INTEGER), record(a=STRING), "parameter-removed", "ignored"),
        (closed(a=STRING, b=INTEGER), closed(a=STRING), "parameter-removed", "rejected"),
        (record(a=STRING), {"type": "object"}, "parameter-removed", "ignored"),
        (record(x=record(a=STRING, b=INTEGER)), record(x=record(a=STRING)), "parameter-removed", "ignored"),
        (
            record(x={"anyOf": [record(a=STRING), record(b=STRING)]}),
            record(x=record(a=STRING)),
            "parameter-removed",
            "ignored",
        ),
        (record(x={"type": "object"}), record(x=record(a=STRING, b=STRING)), "input-narrowed", "rejected"),
        (record(x=record(a=STRING)), record(x={"type": "object"}), "input-widened", None),
        (record(x={"oneOf": [CARD]}), record(x={"oneOf": [CARD, BANK]}), "input-widened", None),
        (record(x=mapping(STRING)), record(x=record(a=STRING)), "parameter-removed", "ignored"),
        (record(x=record(a=STRING)), record(x=mapping(STRING)), "input-widened", None),
        (record(x=record(a=STRING)), record(x={"anyOf": [record(a=STRING), CARD]}), "input-widened", None),
        (
            record(x=text(description="A.")),
            record(x={"anyOf": [text(description="A."), INTEGER]}),
            "input-widened",
            None,
        ),
        (record(x=text(nullable=True)), record(x=STRING), "input-narrowed", None),
        (record(x=text(nullable=True, default=None)), record(x=text(default=None)), "null-dropped", None),
        (
            record(x=text(contentEncoding="base64")),
            record(x=text(contentEncoding="base32")),
            "format-changed",
            None,
        ),
        (record(x={"const": 1}), record(x={"const": True}), "input-narrowed", "rejected"),
        (record("a", a=INTEGER), record(a=count(default=5)), "input-widened", None),
        (record(a=STRING), record(a=text(format="email")), "format-changed", None),
        (record(a=text(format="email")), record(a=STRING), "input-widened", None),
        (record(a=INTEGER), record(a=count(minimum=-SAFE, maximum=SAFE)), "metadata-changed", None),
        (record(a=STRING), record(a=text(title="A", examples=["x"])), "metadata-changed", None),
        (record(a=text(description="In kB.")), record(a=STRING), "text-edited", None),
        (
            record(a={"type": ["number", "null"], "default": None}),
            record(a=count(default=None)),
            "input-narrowed",
            "rejected",
        ),
    ],
)
def test_the_callers_reading_of_an_input(old, new, rule, kind):
    [finding] = [
        finding
        for finding in schema_findings(old, new)
        if finding.rule != "parameter-added" or rule == finding.rule
    ]
    assert (finding.rule, finding.witness and finding.witness.kind) == (rule, kind)


@pytest.mark.parametrize(
    ("old", "new", "rule", "kind"),
    [
        (closed(a=STRING), closed("b", a=STRING, b=INTEGER), "output-field-added", None),
        (record(a=STRING, b=INTEGER), record(a=STRING), "output-field-removed", "missing"),
        (
            record("userId", userId=STRING),
            record("user_id", user_id=STRING),
            "output-field-removed",
            "missing",
        ),
        (record(a=STRING), {"type": "object"}, "output-field-removed", "missing"),
        (array(record("a", a=STRING)), array(record(a=STRING)), "output-field-optional", "rejected"),
        (record(a=STRING), record("a", a=STRING), "output-narrowed", None),
        (record(a=STRING), record(a=INTEGER), "output-widened", "rejected"),
        (record(a=text(format="date")), record(a=text(format="date-time")), "format-changed", None),
        (
            record(a=text(description="In kB.")),
            record(a=text(description="In KiB.")),
            "metadata-changed",
            None,
        ),
        (record(a=count(default=1)), record(a=count(default=2)), "metadata-changed", None),
        (closed(a=STRING), record(a=STRING), "metadata-changed", None),
        (record(a=STRING), record(a=text(nullable=True)), "output-widened", None),
        (
            record(a=STRING),
            {"type": "object", "anyOf": [record(a=STRING), record("b", b=STRING)]},
            "output-field-added",
            None,
        ),
    ],
)
def test_the_callers_reading_of_an_output(old, new, rule, kind):
    [finding] = schema_findings(old, new, "output")
    assert (finding.rule, finding.witness and finding.witness.kind) == (rule, kind)


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        (20, 50, "default-changed"),
        (False, True, "default-changed"),
        (0, False, "default-changed"),
        (["a"], ["a", "b"], "default-changed"),
        (["a", "b"], ["b", "a"], "default-edited"),
        (..., False, "default-edited"),
        ("asc", ..., "default-edited"),
        (None, 10, "default-edited"),
        (..., None, "metadata-changed"),
        ("", [], "metadata-changed"),
    ],
)
def test_defaults(old, new, rule):
    before, after = (
        record("id", id=STRING, x={} if value is ... else {"default": value}) for value in (old, new)
    )
    [finding] = schema_findings(before, after)
    assert finding.rule == rule
    assert finding.witness == (
        None if rule != "default-changed" else type(finding.witness)("input", "default", {"id": "a1"})
    )


@pytest.mark.parametrize(
    ("globs", "new", "rule"),
    [
        (["t/x"], ["a", "b", "c"], "open-enum-extended"),
        (["*/x/*"], ["a", "b", "c"], "open-enum-extended"),
        (["other/x"], ["a", "b", "c"], "output-widened"),
        (["t/x"], ["a", "b", None], "output-widened"),
    ],
)
def test_open_enums(globs, new, rule):
    assert rules(at_x(array({"enum": ["a", "b"]}), array({"enum": new}), "output", open_enums=globs)) == [
        rule
    ]


def test_a_witness_is_small_and_lifelike():
    properties = {
        "email": STRING,
        "since": text(format="date"),
        "code": text(pattern=r"^[A-Z]{2}-\d{3}$"),
        "city": text(description="A city, e.g. 'Lyon'."),
    }
    old, new = (
        record(*properties, **properties, note=STRING, limit=count(maximum=most)) for most in (100, 50)
    )
    [finding] = schema_findings(old, new)
    expected = {
        "email": "user@example.com",
        "since": "2025-01-15",
        "code": "AA-111",
        "city": "Lyon",
        "limit": 100,
    }
    assert (finding.path, finding.witness.value) == ("/limit", expected)


def tree(weight):
    node = record("weight", weight=weight, parts=array({"$ref": "#/$defs/node"}))
    return {**record(root={"$ref": "#/$defs/node", "description": "The top."}), "$defs": {"node": node}}


def test_a_change_in_a_recursive_definition_is_reported_once():
    assert [finding.path for finding in schema_findings(tree(NUMBER), tree(INTEGER))] == ["/root/weight"]


def test_a_shared_definition_is_reported_at_each_use():
    old, new = (
        {**record(a={"$ref": "#/$defs/n"}, b={"$ref": "#/$defs/n"}), "$defs": {"n": n}}
        for n in (NUMBER, INTEGER)
    )
    assert [finding.path for finding in schema_findings(old, new)] == ["/a", "/b"]


@pytest.mark.parametrize(
    ("reference", "holder"),
    [
        ("#/definitions/a~1b%25c", {"definitions": {"a/b%c": INTEGER}}),
        ("#/properties/y", {}),
        ("#count", {"$defs": {"n": count(**{"$anchor": "count"})}}),
        ("n.json", {"$id": "https://example.com/root.json", "$defs": {"n": count(**{"$id": "n.json"})}}),
    ],
)
def test_every_kind_of_local_reference_is_followed(reference, holder):
    new = {**record(x={"$ref": reference}, y=INTEGER), **holder}
    assert schema_findings(record(x=INTEGER, y=INTEGER), new) == ()
    assert rules(schema_findings(record(x=NUMBER, y=INTEGER), new)) == ["input-narrowed"]


@pytest.mark.parametrize(
    ("dialect", "old", "new"),
    [
        (DRAFT_7, array([STRING], additionalItems=INTEGER), array(INTEGER, prefixItems=[STRING])),
        (DRAFT_7, {"dependencies": {"a": ["b"]}}, {"dependentRequired": {"a": ["b"]}}),
        (DRAFT_4, {"minimum": 0, "exclusiveMinimum": True}, {"exclusiveMinimum": 0}),
    ],
)
def test_dialects_are_compared_by_meaning(dialect, old, new):
    before, after = (
        {"type": "object", "properties": {"x": x}, "$schema": uri}
        for x, uri in ((old, dialect), (new, DRAFT_2020))
    )
    assert rules(schema_findings(before, after)) == ["dialect-changed"]


def test_a_keyword_beside_a_reference_wakes_up_in_the_new_dialect():
    schema = {**record(x={"$ref": "#/definitions/n", "maximum": 5}), "definitions": {"n": INTEGER}}
    findings = schema_findings({**schema, "$schema": DRAFT_7}, {**schema, "$schema": DRAFT_2020})
    assert rules(findings) == ["dialect-changed", "input-narrowed"]
