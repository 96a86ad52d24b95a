"""Random plans and calls give the same arguments, results and refusals in Node as in Python.

Set MCPVER_SHIM_SEEDS to try more of them than the suite does.
"""

import os
import random
import re
from collections import Counter
from contextlib import suppress
from decimal import Decimal

from helpers.node_steps import TOO_MANY_DIGITS, run_in_node, run_in_python
from helpers.random_steps import random_arguments, random_plan, random_value_step, value_for

from mcpver.migrations.plan import Branch, Plan, PlannedStep
from mcpver.migrations.steps.select import OtherBranchError
from mcpver.migrations.steps.step import CannotConvertError, ValueStep
from mcpver.migrations.steps.value_editing import values_at
from mcpver.support.json_value import encode_json

SEEDS = int(os.environ.get("MCPVER_SHIM_SEEDS", "2000"))
CALLS_PER_PLAN = 5


def has_number_beyond_javascript(value):
    """Looks inside strings too, since a cast reads numbers from them."""
    numbers = map(Decimal, re.findall(r"\d+(?:\.\d+)?(?:[eE][+-]?\d{1,3})?", encode_json(value).decode()))
    return any(number >= 2**53 or Decimal(repr(float(number))) != number for number in numbers)


def meets_number_beyond_javascript(steps: list[PlannedStep], value):
    """Whether a step in Python converts such a number, or makes one."""
    for planned in steps:
        step = planned.step
        for given in values_at(value, step.path) if isinstance(step, ValueStep) else ():
            if has_number_beyond_javascript(given):
                return True
            with suppress(CannotConvertError):
                if given is not None and has_number_beyond_javascript([step.convert(given)]):
                    return True
        with suppress(CannotConvertError, OtherBranchError):
            value = value if planned.is_pin_only else step.apply(value)
    return False


def compare(cases, outcomes):
    """Counts the kinds of outcome. Node may differ only by refusing a number that it cannot hold."""
    counts = Counter()
    calls = [(plan, *pair) for plan, pairs in cases for pair in pairs]
    for (plan, arguments, result), in_node in zip(calls, outcomes, strict=True):
        in_python = run_in_python(plan, arguments, result)
        runs = {
            "call": [(branch.steps, arguments) for branch in plan.branches],
            "result": [(plan.branches[0].result_steps, result)],
        }
        for side, outcome in in_node.items():
            if outcome == in_python[side]:
                counts[outcome.get("refusal", "unchanged" if outcome.get("isUnchanged") else side)] += 1
                continue
            details = (side, plan, arguments, result, outcome, in_python[side])
            assert outcome.get("refusal", "").endswith(TOO_MANY_DIGITS), details
            assert any(meets_number_beyond_javascript(*run) for run in runs[side]), details
            counts["beyond JavaScript"] += 1
    return counts


def random_case(seed):
    chance = random.Random(seed)
    plan, paths = random_plan(chance)
    calls = [
        (random_arguments(chance, paths), random_arguments(chance, paths)) for _ in range(CALLS_PER_PLAN)
    ]
    return plan, calls


def test_every_step_does_the_same_in_node(tmp_path):
    cases = [random_case(seed) for seed in range(SEEDS)]
    counts = compare(cases, run_in_node(tmp_path, cases))
    assert counts["call"] > SEEDS, counts
    assert 0 < counts["beyond JavaScript"] < 0.1 * SEEDS, counts
    refusals = "\n".join(counts)
    for start in ("has been split", "partly in an old form", "are one parameter"):
        assert start in refusals
    steps = [planned.step for plan, _ in cases for planned in plan.branches[0].steps]
    met = {
        (type(step), cause) for step in steps for cause in step.reasons if str(step.refuse(cause)) in counts
    }
    assert met == {(type(step), cause) for step in steps for cause in step.reasons}


def test_each_cast_does_the_same_with_values_of_its_own_type(tmp_path):
    """Few values of a random call get past a cast's first check, so these are chosen to."""
    cases = []
    for seed in range(SEEDS // 4):
        chance = random.Random(seed)
        step = random_value_step(chance, ("a",))
        forward = PlannedStep(step, ())
        branch = Branch(target="u", steps=(forward,), result_steps=(forward, PlannedStep(step.inverse(), ())))
        values = [{"a": value_for(chance, step)} for _ in range(20)]
        cases.append((Plan("tool", "t", (branch,)), [(value, value) for value in values]))
    counts = compare(cases, run_in_node(tmp_path, cases))
    assert counts["call"] > SEEDS, counts
