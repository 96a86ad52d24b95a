"""Runs plans on the shim's primitives in Node, and on the steps in Python, and gives outcomes of one shape."""

import json
import subprocess
from collections import defaultdict
from decimal import Decimal

from mcpver.migrations.steps.step import CannotConvertError
from mcpver.serve.shim.parts import drop_types, read_script, select_lines, select_parts
from mcpver.serve.shim.step_data import plan_as_data, write_step_table
from mcpver.support.json_value import encode_json, parse_json_exactly

TOO_MANY_DIGITS = "needs more digits than a number can have on this server."
# Everything is frozen, so that a primitive which changes its input or its plan throws.
DRIVER = """
const cases = JSON.parse(require("fs").readFileSync(0, "utf8"), (_, value) => Object.freeze(value));
function resultOf(branch, result) {
  try {
    return { value: convertResult(branch, result) };
  } catch (error) {
    if (error instanceof Refusal) return { refusal: error.message };
    throw error;
  }
}
const outcomes = cases.flatMap(({ plan, calls }) => calls.map(([given, result]) => {
  const { branch, args, used, refusal: ofStep } = convertCall(plan, given);
  const refusal = branch.refusesAll ?? ofStep;
  const call = refusal ? { refusal } : { value: args, isUnchanged: args === given };
  const target = branch.refusesAll ? null : branch.target;
  return { call: { ...call, target, used }, result: resultOf(plan.branches[0], result) };
}));
if (Object.keys(Object.prototype).length) throw new Error("Object.prototype was changed");
console.log(JSON.stringify(outcomes));
"""


def list_migrations(plan):
    return [source.migration for branch in plan.branches for step in branch.steps for source in step.sources]


def as_data(plan):
    return plan_as_data(plan, list_migrations(plan).index)


def select_primitives(plans, user="convertCall convertResult"):
    every_line = select_lines(read_script("steps.js"), defaultdict(lambda: True))
    return select_parts(every_line + "\n" + write_step_table(plans), user)


def run_in_node(folder, cases):
    """A case is a plan with pairs of arguments and a result. There is one outcome for each pair."""
    data = [{"plan": as_data(plan), "calls": calls} for plan, calls in cases]
    program = folder / "steps.cjs"
    primitives = drop_types(select_primitives([case["plan"] for case in data]))
    program.write_text(f'"use strict";\n{primitives}{DRIVER}', encoding="utf-8")
    run = subprocess.run(
        ["node", program], input=encode_json(data, sort=False), capture_output=True, timeout=300
    )
    assert run.returncode == 0, run.stderr.decode()
    return read_comparably(run.stdout)


def run_in_python(plan, arguments, result):
    arguments, result = parse_json_exactly(encode_json([arguments, result], sort=False))
    converted = plan.convert_call(arguments)
    call = {"value": converted.arguments, "isUnchanged": converted.arguments is arguments}
    if converted.refusal:
        call = {"refusal": converted.refusal}
    call["target"] = converted.branch.target if converted.branch else None
    call["used"] = list(dict.fromkeys(map(list_migrations(plan).index, converted.used)))
    try:
        outcome = {"value": plan.branches[0].convert_result(result)}
    except CannotConvertError as error:
        outcome = {"refusal": str(error)}
    return read_comparably(encode_json({"call": call, "result": outcome}, sort=False))


def read_comparably(text):
    """Reads JSON so that `==` tells 1 from true, and numbers that differ in any digit."""
    return json.loads(text, parse_float=read_number, parse_int=read_number)


def read_number(text):
    return ("number", Decimal(text))
