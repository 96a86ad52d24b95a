"""Writes plans as the data that steps.js runs, with every sentence that a caller can get."""

import re
from collections.abc import Callable, Iterable

from mcpver.migrations.declarations import Migration
from mcpver.migrations.plan import Plan, PlannedStep
from mcpver.migrations.steps.list_casts import FromList, Join, Split, ToList
from mcpver.migrations.steps.moves import Move, MoveValues, Nest, Unnest
from mcpver.migrations.steps.replace_values import Replacement, ReplaceValues
from mcpver.migrations.steps.scalar_casts import JSON_NUMBER, CastScalar, FromJson, ToJson
from mcpver.migrations.steps.scale import Scale
from mcpver.migrations.steps.select import SelectBranch
from mcpver.migrations.steps.step import Step, ValueStep
from mcpver.migrations.steps.supply import CopyValue, DropValue, FixValue, SupplyDefault
from mcpver.migrations.steps.time_casts import DECIMAL_PLACES, ISO_TIME, FromUnix, ToUnix
from mcpver.migrations.steps.value_editing import ABSENT, split_at_last_wildcard
from mcpver.support.errors import McpverError
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import MAX_NESTING, Json, JsonObject
from mcpver.support.phrasing import show_value

_LARGEST_SAFE_INTEGER = 2**53 - 1
# The other primitives convert one value, and `forEachValue` makes a step of them.
_WHOLE_STEPS = frozenset(
    {"renameMembers", "moveValues", "nest", "unnest"}
    | {"fillValue", "dropValue", "fixValue", "selectBranch", "replaceValues"}
)


def plan_as_data(plan: Plan, number: Callable[[Migration], int]) -> JsonObject:
    """`number` gives the index by which `convertCall` reports that a migration was used."""
    data: JsonObject = {
        "branches": [
            {
                "target": branch.target,
                "steps": [_write_planned_step(planned, number) for planned in branch.steps],
                "resultSteps": [_write_step(planned.step) for planned in branch.result_steps],
            }
            for branch in plan.branches
        ]
    }
    if all(branch.conditions for branch in plan.branches):
        # It takes the calls that select no part of a split.
        refused = {"target": plan.branches[0].target, "steps": [], "resultSteps": []}
        data["branches"].append(refused | {"refusesAll": plan.explain_split()})
    return data


def write_step_table(plans: Iterable[JsonObject]) -> str:
    """Declares `STEPS`, which names the primitives that these plans need and no others."""
    branches = [branch for plan in plans for branch in plan["branches"]]
    names = sorted({step["op"] for branch in branches for step in branch["steps"] + branch["resultSteps"]})
    rows = [
        f"  {name},\n" if name in _WHOLE_STEPS else f"  {name}: forEachValue({name}),\n" for name in names
    ]
    return f"const STEPS /*: Record<string, Primitive> */ = {{\n{''.join(rows)}}};\n"


def _write_planned_step(planned: PlannedStep, number: Callable[[Migration], int]) -> JsonObject:
    data = _write_step(planned.step)
    if planned.is_pin_only:
        return data | {"ambiguity": planned.explain_ambiguity()}
    sources = [{"migration": number(one.migration), "path": list(one.path or ())} for one in planned.sources]
    return data | {"sources": sources, "showsAge": planned.shows_age}


def _write_step(step: Step) -> JsonObject:
    data = _write_value_step(step) if isinstance(step, ValueStep) else _write_whole_step(step)
    if step.reasons:
        data["refusals"] = {cause: str(step.refuse(cause)) for cause in step.reasons}
    return data


def _write_whole_step(step: Step) -> JsonObject:
    match step:
        case MoveValues(parents=()) if all(map(_is_plain_rename, step.moves)):
            renames = [
                {"old": move.old[0], "new": move.new[0], "conflict": step.explain_conflict(move)}
                for move in step.moves
            ]
            return {"op": "renameMembers", "moves": renames}
        case MoveValues():
            moves = [
                {
                    "old": list(move.old),
                    "new": list(move.new),
                    "overwrites": move.overwrites,
                    "conflict": step.explain_conflict(move),
                }
                for move in step.moves
            ]
            return {"op": "moveValues", "parents": list(step.parents), "moves": moves}
        case Nest():
            return {"op": "nest", "path": list(step.path)}
        case Unnest():
            return {"op": "unnest", "path": list(step.path)}
        case SupplyDefault():
            return _write_fill(step) | {"value": _require_safe(step.default)}
        case CopyValue():
            return _write_fill(step) | {"source": _write_place(step.source)["names"]}
        case DropValue():
            return {"op": "dropValue", "path": list(step.path)}
        case FixValue():
            return {"op": "fixValue", **_write_place(step.path), "value": _require_safe(step.value)}
        case SelectBranch():
            value = _require_safe(step.value)
            return {
                "op": "selectBranch",
                "path": list(step.path),
                "value": value,
                "isDefault": step.is_default,
            }
    raise NotImplementedError(type(step).__name__)


def _is_plain_rename(move: Move) -> bool:
    return len(move.old) == len(move.new) == 1 and not move.overwrites


def _write_fill(step: SupplyDefault | CopyValue) -> JsonObject:
    data = {"op": "fillValue", **_write_place(step.path)}
    if step.unless:
        data["unless"] = _write_place(step.unless)["names"]
    return data


def _write_place(path: FieldPath) -> JsonObject:
    scope, names = split_at_last_wildcard(path)
    return {"scope": list(scope), "names": list(names)}


def _write_value_step(step: ValueStep) -> JsonObject:
    data = _write_conversion(step) | {"path": list(step.path)}
    if step.only_types is not None:
        data["onlyTypes"] = sorted(step.only_types)
    if isinstance(step, Scale | CastScalar | ToJson | FromJson | Join):
        # The one refusal that the Python steps lack, because their numbers have as many digits as they need.
        data["tooManyDigits"] = f"{step.place} needs more digits than a number can have on this server."
    return data


def _write_conversion(step: ValueStep) -> JsonObject:
    match step:
        case ReplaceValues():
            return {"op": "replaceValues", "replacements": list(map(_write_replacement, step.replacements))}
        case Scale():
            numerator, denominator = map(str, step.factor.as_integer_ratio())
            factor = {"numerator": numerator, "denominator": denominator}
            return {"op": "scale", **factor, "toInteger": step.to_integer}
        case CastScalar(target="string"):
            return {"op": "castToString"}
        case CastScalar(target="boolean"):
            return {"op": "castToBoolean"}
        case CastScalar():
            pattern = _write_pattern(JSON_NUMBER)
            return {"op": "castToNumber", "pattern": pattern, "toInteger": step.target == "integer"}
        case ToJson():
            return {"op": "toJson"}
        case FromJson():
            return {"op": "fromJson", "maxNesting": MAX_NESTING}
        case ToList():
            return {"op": "toList", "wrapsLists": step.wraps_lists}
        case FromList():
            return {"op": "fromList"}
        case Join():
            return {"op": "joinItems", "separator": step.separator}
        case Split():
            return {"op": "splitText", "separator": step.separator}
        case ToUnix():
            return {"op": "toUnix", "pattern": _write_pattern(ISO_TIME), "places": DECIMAL_PLACES[step.unit]}
        case FromUnix():
            return {"op": "fromUnix", "places": DECIMAL_PLACES[step.unit], "isDate": step.is_date}
    raise NotImplementedError(type(step).__name__)


def _write_replacement(replacement: Replacement) -> JsonObject:
    sides = {"old": replacement.old, "new": replacement.new}
    return {side: _require_safe(value) for side, value in sides.items() if value is not ABSENT}


def _write_pattern(pattern: re.Pattern[str]) -> str:
    return f"^(?:{pattern.pattern})$"


def _require_safe(value: Json) -> Json:
    """Gives a declared value back, unless JavaScript would round a number in it."""
    if isinstance(value, list | dict):
        for member in value.values() if isinstance(value, dict) else value:
            _require_safe(member)
    elif isinstance(value, int) and abs(value) > _LARGEST_SAFE_INTEGER:
        raise McpverError(
            f"a migration has the number {show_value(value)}, which JavaScript would round, so a shim cannot "
            "serve it; declare a string or a smaller number"
        )
    return value
