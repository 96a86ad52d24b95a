"""Verdicts on unions, conditions and formats. `schema_findings` checks every witness."""

import uuid

import pytest
from helpers.build import (
    BANK,
    BOOLEAN,
    CARD,
    INTEGER,
    NUMBER,
    STRING,
    at_x,
    closed,
    count,
    mapping,
    record,
    rules,
    schema_findings,
    text,
)


def test_a_value_that_moves_to_another_variant_is_still_accepted():
    old = record("n", n=count(minimum=0, maximum=9))
    new = {"anyOf": [record("n", n=count(minimum=0, maximum=4)), record("n", n=count(minimum=5, maximum=9))]}
    assert {finding.level for finding in at_x(old, new)} <= {"compatible"}


def test_prose_under_a_condition_is_compared():
    old, new = (
        {**STRING, "anyOf": [text(format="date", description=f"In {zone}."), text(format="time")]}
        for zone in ("UTC", "local time")
    )
    assert rules(at_x(old, new)) == ["meaning-changed"]


def messages(findings):
    return [finding.message for finding in findings]


def test_a_default_under_a_condition_is_compared():
    old, new = (
        {
            **record(a=STRING, n=INTEGER),
            "if": {"required": ["a"]},
            "then": {"properties": {"n": {"default": n}}},
        }
        for n in (1, 2)
    )
    assert messages(at_x(old, new)) == ["x.n: default changed from 1 to 2 (when a is given)"]


def test_an_object_split_by_its_tag_loses_what_each_variant_leaves_out():
    flat = record("kind", kind={"enum": ["card", "bank"]}, iban=STRING)
    union = {
        "oneOf": [record("kind", kind={"const": "card"}), record("kind", kind={"const": "bank"}, iban=STRING)]
    }
    assert messages(at_x(flat, union)) == ['x.iban: parameter removed (variant kind = "card")']
    assert rules(at_x(union, flat)) == ["parameter-added"]
    assert {finding.level for finding in at_x(flat, union, "output")} == {"compatible"}


def test_a_new_variant_does_not_hide_a_lost_value():
    old, new = {"anyOf": [{"enum": ["a", "b"]}, CARD]}, {"anyOf": [{"enum": ["a"]}, CARD, BANK]}
    assert messages(at_x(old, new)) == ['x: value "b" removed; variant kind = "bank" added']


def test_a_change_in_a_recursive_union_is_reported_once():
    def expression(literal):
        inner = {"$ref": "#/$defs/e"}
        variants = [
            record("op", op={"const": "add"}, a=inner, b=inner),
            record("op", op={"const": "n"}, n=literal),
        ]
        return {**record(e=inner), "$defs": {"e": {"oneOf": variants}}}

    assert messages(schema_findings(expression(NUMBER), expression(INTEGER))) == [
        'e.n: type changed from number to integer (variant op = "n")'
    ]


def test_a_witness_keeps_to_the_old_format_where_it_can():
    [finding] = at_x(text(format="uuid"), text(format="uuid", pattern="^[0-9a-f-]+$"))
    assert uuid.UUID(finding.witness.value["x"])


def test_a_value_that_only_an_unrelated_open_variant_accepts_is_not_passed():
    old, new = ({"anyOf": [record(a=kind), record(b=STRING)]} for kind in (NUMBER, INTEGER))
    assert rules(at_x(old, new)) == ["undecided"]


def cases(count, **limits):
    def case(name):
        then = {"properties": {name: text(maxLength=limits.get(name, 9))}, "required": [name]}
        return {"if": {"properties": {"action": {"const": name}}}, "then": then}

    return {**record("action", action=STRING), "allOf": [case(f"a{number}") for number in range(count)]}


def test_one_of_many_conditional_cases_is_judged_and_named():
    [finding] = at_x(cases(40), cases(40, a7=5))
    assert finding.message == 'x.a7: maxLength lowered from 9 to 5 (when action = "a7")'
    assert finding.witness.value == {"x": {"action": "a7", "a7": "example"}}
    assert rules(at_x(cases(40, a7=5), cases(40))) == ["input-widened"]


def when(action, **properties):
    return {"if": {"properties": {"action": {"const": action}}}, "then": {"properties": properties}}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([when("a", z=text(format="date"))], [when("a", z=text(format="date-time"))], ["format-changed"]),
        ([when("a", z=record(u=STRING, v=NUMBER))], [when("a", z=record(u=STRING))], ["parameter-removed"]),
        ([when("a", z=record(u=STRING))], [when("a", z=record(u=STRING, v=NUMBER))], ["parameter-added"]),
        ([when("b")], [when("b"), when("a", id=text(format="uuid"))], ["format-changed"]),
        ([when("a"), when("b", z=STRING)], [when("a", z=STRING), when("b", z=STRING)], ["parameter-added"]),
        (
            [when("a", z={"default": 1}), when("b", z={"default": 2})],
            [when("b", z={"default": 2}), when("a", z={"default": 1})],
            [],
        ),
    ],
)
def test_a_case_is_read_as_its_caller_reads_it(old, new, expected):
    assert (
        rules(at_x(*({**record("action", action=STRING, id=STRING), "allOf": parts} for parts in (old, new))))
        == expected
    )


def test_a_format_on_the_keys_of_a_map():
    new = {**mapping(INTEGER), "propertyNames": {"format": "uuid"}}
    assert messages(at_x(mapping(INTEGER), new)) == ['x: keys: format "uuid" added']


def test_a_definition_written_out_in_place_loses_only_its_own_description():
    old = {
        **record(x={"$ref": "#/$defs/a", "description": "Where to."}),
        "$defs": {"a": text(description="A full postal address.")},
    }
    assert rules(schema_findings(old, record(x=text(description="Where to.")))) == ["text-edited"]


def test_a_new_case_that_requires_a_parameter():
    old = record(a=BOOLEAN, b=STRING)
    [finding] = at_x(old, {**old, "if": {"required": ["a"]}, "then": {"required": ["b"]}})
    assert (finding.message, finding.witness.value) == (
        "x.b: now required (when a is given)",
        {"x": {"a": True}},
    )


def tagged_variant(number, **keywords):
    return closed("kind", kind={"const": f"k{number}"}, **{f"f{number}": text(**keywords)})


def untagged_variant(number, **keywords):
    return closed(f"f{number}", **{f"f{number}": text(**keywords)})


@pytest.mark.parametrize("variant", [tagged_variant, untagged_variant])
def test_a_union_of_hundreds_of_variants_gets_a_verdict(variant):
    variants = [variant(number) for number in range(300)]
    old = {"oneOf": variants}
    assert rules(at_x(old, {"oneOf": [*variants, variant(300)]})) == ["input-widened"]
    assert rules(at_x(old, {"oneOf": [*variants[:-1], variant(299, maxLength=5)]})) == ["input-narrowed"]


def test_a_new_variant_with_the_tag_of_another_refuses_the_calls_that_fit_both():
    overlapping = record("kind", kind={"enum": ["card", "cash"]})
    assert "input-narrowed" in rules(at_x({"oneOf": [CARD, BANK]}, {"oneOf": [CARD, BANK, overlapping]}))


def lookalike_variant(number, maximum):
    return closed("id", id=text(pattern=f"^a{number}-"), size=count(maximum=maximum + number))


@pytest.mark.parametrize("size", [3, 60])
def test_variants_with_the_same_properties_are_paired_by_what_is_unchanged(size):
    old = [lookalike_variant(number, 100) for number in range(size)]
    new = [lookalike_variant(number, 5) for number in reversed(range(size))]
    findings = at_x({"oneOf": old}, {"oneOf": new})
    assert [(finding.rule, finding.path) for finding in findings] == [("input-narrowed", "/x/size")] * size


def test_each_of_many_untagged_variants_is_paired_with_its_own_successor():
    old = [untagged_variant(number) for number in range(60)]
    new = [untagged_variant(number, maxLength=5) for number in reversed(range(61))]
    narrowed = [one.path for one in at_x({"oneOf": old}, {"oneOf": new}) if one.rule == "input-narrowed"]
    assert sorted(narrowed) == sorted(f"/x/f{number}" for number in range(60))
