"""Supplies the defaults of a pinned release where the server's own have changed."""

from collections.abc import Iterable

from msgspec.structs import replace

from mcpver.migrations.plan import Branch, PlannedStep
from mcpver.migrations.schema_lookup import accepts_at, branches_at, declares, is_required
from mcpver.migrations.steps.select import SelectBranch
from mcpver.migrations.steps.step import CannotConvertError
from mcpver.migrations.steps.supply import SupplyDefault
from mcpver.migrations.steps.value_editing import ABSENT, put_value, value_at
from mcpver.rewrite.pins.drift import list_supplied_paths, trace_path
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json, JsonObject, same_json


def supply_old_defaults(
    branch: Branch,
    paths: Iterable[FieldPath],
    old: JsonObject,
    new: JsonObject,
    *,
    fills_required: bool = False,
) -> Branch:
    """Gives the branch with a step for each of the old `paths` whose default the server would no longer apply.

    The steps come first, so that an old default is converted as if the caller had sent it. With
    `fills_required`, an unchanged default is supplied too if its parameter has become required.
    """
    steps = branch.applied_steps
    supplied = list_supplied_paths(steps)
    added = []
    for path in paths:
        default, destination = _find_default(old, path), trace_path(path, steps)
        if default is ABSENT or not destination or destination in supplied or not declares(new, destination):
            continue
        new_default = _find_default(new, destination)
        # A null default says only that the parameter may be left out.
        if default is None and (new_default is ABSENT or not accepts_at(new, destination, None)):
            continue
        is_unchanged = new_default is not ABSENT and _converts_to(branch, path, default, new_default)
        if is_unchanged and not (fills_required and is_required(new, destination)):
            continue
        # A default that its own schema refuses is a note for readers, and no value that a caller could send.
        if not is_required(old, path) and accepts_at(old, path, default):
            added.append(PlannedStep(SupplyDefault(path, default=default), ()))
    return replace(branch, steps=(*added, *branch.steps))


def _find_default(schema: JsonObject, path: FieldPath) -> Json:
    """Gives ABSENT if there is none, or if the alternatives of a union disagree."""
    defaults = [branch["default"] for branch in branches_at(schema, path) if "default" in branch]
    if defaults and all(same_json(default, defaults[0]) for default in defaults):
        return defaults[0]
    return ABSENT


def _converts_to(branch: Branch, path: FieldPath, default: Json, new_default: Json) -> bool:
    """Whether the old default, once it is converted, is the new one."""
    call = _build_call(path, default)
    try:
        for step in branch.applied_steps:
            if not isinstance(step, SelectBranch):
                call = step.apply(call)
    except CannotConvertError:
        return False
    converted = value_at(call, branch.find_destination(path))
    return converted is ABSENT or same_json(converted, new_default)


def _build_call(path: FieldPath, value: Json) -> Json:
    for step in reversed(path):
        value = put_value({}, (step,), value) if isinstance(step, str) else [value]
    return value
