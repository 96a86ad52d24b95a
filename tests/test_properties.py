"""Seeded random schemas, judged by a validator that mcpver does not use."""

import random

import pytest
from support.build import accepts, schema_findings
from support.random_schemas import edited, guess_value, random_root, respelled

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
