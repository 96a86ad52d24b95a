"""Seeded random schemas, judged by a validator that mcpver does not use."""

import random
from itertools import product

import pytest
from helpers.build import accepts, schema_findings
from helpers.random_schemas import edited, guess_value, random_root, respelled

SEEDS = range(6)
CASES = 80
sides = pytest.mark.parametrize("side", ["input", "output"])


def findings_on(old, new, side):
    return [finding for finding in schema_findings(old, new, side) if finding.rule != "client-refuses"]


@sides
@pytest.mark.parametrize("seed", SEEDS)
def test_no_break_passes_and_nearly_every_break_is_proved(seed, side):
    chance = random.Random(seed)
    breaks, passed_values = [], 0
    for _ in range(CASES):
        root = random_root(chance)
        old, new = chance.sample([root, edited(chance, root)], 2)
        findings = findings_on(old, new, side)
        breaks += [finding for finding in findings if finding.level == "breaking"]
        # An added output field is compatible by rule, even where the old object was closed.
        if all(
            finding.level == "compatible" and finding.rule != "output-field-added" for finding in findings
        ):
            sender, receiver = (old, new) if side == "input" else (new, old)
            values = [
                value for _ in range(25) if accepts(sender, value := guess_value(chance, sender, sender))
            ]
            assert [value for value in values if not accepts(receiver, value)] == [], (old, new)
            passed_values += len(values)
    assert passed_values > 100
    assert sum(finding.witness is not None for finding in breaks) >= 0.8 * len(breaks) > 5


@sides
@pytest.mark.parametrize("seed", SEEDS)
def test_another_spelling_is_never_a_finding(seed, side):
    chance = random.Random(seed)
    for _ in range(CASES):
        old = random_root(chance)
        new = respelled(chance, old)
        assert findings_on(old, new, side) == [], (old, new)


def random_case(chance):
    def arm():
        limits = {name: {"maximum": chance.randint(0, 2)} for name in "pq" if chance.random() < 0.5}
        return {"properties": limits, "required": [name for name in "mpq" if chance.random() < 0.2]}

    tag = {"properties": {"m": {"const": chance.choice("ab")}}}
    condition = chance.choice(
        [tag, {**tag, "required": ["m"]}, {"required": ["p"]}, {"properties": {"q": {"minimum": 1}}}]
    )
    return {"if": condition, "then": arm(), **({"else": arm()} if chance.random() < 0.3 else {})}


@sides
@pytest.mark.parametrize("seed", SEEDS)
def test_conditional_cases_agree_with_trying_every_value(seed, side):
    chance = random.Random(seed)
    options = {"m": [..., "a", "b"], "p": [..., 0, 1, 2, 3], "q": [..., 0, 1, 2, 3]}
    values = [
        {k: v for k, v in zip(options, row, strict=True) if v is not ...}
        for row in product(*options.values())
    ]
    number = {"enum": [0, 1, 2, 3]}
    base = {"type": "object", "properties": {"m": {"enum": ["a", "b"]}, "p": number, "q": number}}
    for _ in range(20):
        cases = [random_case(chance) for _ in range(chance.randint(1, 2))]
        change = chance.choice(
            [[], [{**cases[0], "then": random_case(chance)["then"]}], [cases[0], random_case(chance)]]
        )
        old, new = ({**base, "allOf": [{}, *parts]} for parts in (cases, change + cases[1:]))
        sender, receiver = (old, new) if side == "input" else (new, old)
        breaks = any(accepts(sender, value) and not accepts(receiver, value) for value in values)
        assert any(f.level != "compatible" for f in findings_on(old, new, side)) == breaks, (old, new)
