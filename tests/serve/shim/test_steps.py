"""What the shim's primitives promise by themselves, beside doing what the Python steps do."""

import json
import random
import subprocess
from fractions import Fraction

import pytest
from helpers.node_steps import as_data, read_comparably, run_in_node, run_in_python, select_primitives
from helpers.random_steps import random_plan
from helpers.running import installed

from mcpver.migrations.plan import Branch, Plan, PlannedStep
from mcpver.migrations.steps.list_casts import Join
from mcpver.migrations.steps.moves import Move, MoveValues
from mcpver.migrations.steps.replace_values import Replacement, ReplaceValues
from mcpver.migrations.steps.scalar_casts import CastScalar, FromJson, ToJson
from mcpver.migrations.steps.scale import Scale
from mcpver.migrations.steps.supply import FixValue, SupplyDefault
from mcpver.serve.shim.parts import drop_types, keep_types, read_script
from mcpver.support.errors import McpverError
from mcpver.support.json_value import parse_json_exactly

A = ("a",)
TO_CENTS = Scale(A, factor=Fraction(100), to_integer=True)
TO_NUMBER = CastScalar(A, target="number", source="string")
TO_STRING = CastScalar(A, target="string", source="number")
HALF_TO_WORD = ReplaceValues(A, replacements=(Replacement(0.5, "half"),))
RENAME = MoveValues((), (Move(A, ("__proto__", "isAdmin")),))


def plan_of(step):
    planned = (PlannedStep(step, ()),)
    return Plan("tool", "t", (Branch(target="t", steps=planned, result_steps=planned),))


def convert_in_node(folder, examples):
    cases = [(plan_of(step), [({"a": value}, {})]) for step, value, *_ in examples]
    return [outcome["call"] for outcome in run_in_node(folder, cases)]


def evaluate(step, expression):
    """Gives the value of a JavaScript expression, which can use `plan`."""
    data = as_data(plan_of(step))
    code = f"{drop_types(select_primitives([data]))}const plan = {json.dumps(data)};"
    program = f"{code} console.log(JSON.stringify({expression}));"
    run = subprocess.run(["node"], input=program, capture_output=True, encoding="utf-8", timeout=120)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def test_both_languages_give_these_values(tmp_path):
    examples = [
        (TO_CENTS, 19.99, {"a": 1999}),
        (Scale(A, factor=Fraction(1000)), 1.005, {"a": 1005}),
        (TO_NUMBER, "9007199254740991", {"a": 2**53 - 1}),
        (TO_STRING, 7.0, {"a": "7"}),
        (TO_STRING, parse_json_exactly(b"1.50"), {"a": "1.5"}),
        (ToJson(A), {"z": [7.0, -0.0, 1e-7, 1e-5], "é": None}, {"a": '{"z":[7,0,1e-7,0.00001],"é":null}'}),
        (Join(A, separator=","), [1.0, "b"], {"a": "1,b"}),
        (HALF_TO_WORD, parse_json_exactly(b"0.50"), {"a": "half"}),
        (RENAME, True, {"__proto__": {"isAdmin": True}}),
    ]
    for (step, value, expected), in_node in zip(examples, convert_in_node(tmp_path, examples), strict=True):
        assert in_node["value"] == read_comparably(json.dumps(expected))
        assert in_node == run_in_python(plan_of(step), {"a": value}, {})["call"]


def test_a_number_that_javascript_would_round_is_refused(tmp_path):
    examples = [
        (TO_NUMBER, "9007199254740993"),
        (TO_NUMBER, "0.10000000000000000001"),
        (TO_CENTS, 2**52 + 1),
        (FromJson(A), '{"id": 9007199254740993}'),
        (TO_STRING, 2**53 + 1),
        (ToJson(A), {"id": 2**53 + 1}),
        (Join(A, separator=","), [2**53 + 1]),
    ]
    refusals = {outcome.get("refusal") for outcome in convert_in_node(tmp_path, examples)}
    assert refusals == {"a needs more digits than a number can have on this server."}


def test_a_declared_number_that_javascript_would_round_is_an_error():
    with pytest.raises(McpverError, match="9007199254740993, which JavaScript would round"):
        as_data(plan_of(FixValue(A, {"ids": [2**53 + 1]})))


def test_a_handler_that_changes_a_supplied_value_does_not_change_the_next_call():
    step = SupplyDefault(A, default=[1])
    assert evaluate(step, "(convertCall(plan, {}).args.a.push(2), convertCall(plan, {}).args)") == {"a": [1]}


def test_a_file_gets_only_the_primitives_that_it_needs():
    code = select_primitives([as_data(plan_of(TO_CENTS))])
    assert "function toFraction" in code
    assert "function moveValues" not in code
    assert "function fromUnix" not in code


@pytest.mark.slow
def test_the_primitives_pass_the_strictest_type_check(tmp_path):
    every_step = [as_data(random_plan(random.Random(seed))[0]) for seed in range(200)]
    assert select_primitives(every_step).count("\nfunction ") == read_script("steps.js").count("\nfunction ")
    files = {"all.ts": every_step, "one.ts": [as_data(plan_of(TO_CENTS))], "none.ts": []}
    for name, plans in files.items():
        code = keep_types(select_primitives(plans)) + "export { convertCall, convertResult };\n"
        (tmp_path / name).write_text(code, encoding="utf-8")
    checks = ["--strict", "--noUncheckedIndexedAccess", "--noUnusedLocals", "--noUnusedParameters"]
    checks += ["--noImplicitReturns", "--noPropertyAccessFromIndexSignature", "--exactOptionalPropertyTypes"]
    command = [installed("node/node_modules/.bin/tsc"), "--noEmit", "--target", "es2020", *checks, *files]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stdout
