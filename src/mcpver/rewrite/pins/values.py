"""Finds the values and results of a pinned tool that can no longer be served. Calls are checked one by one."""

from collections.abc import Iterator, Sequence
from typing import Literal

from mcpver.migrations.plan import Branch
from mcpver.migrations.schema_lookup import keyword_at
from mcpver.migrations.steps.step import convert_schema
from mcpver.rewrite.old_parameters import find_callers_path
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import JsonObject, same_json
from mcpver.support.phrasing import join_names, show_value


def describe_refused_values(name: str, branch: Branch, old: JsonObject, new: JsonObject) -> Iterator[str]:
    """Describes the old values that the server no longer takes, even once they are converted."""
    steps = branch.applied_steps
    for path, detail in _list_refusals(convert_schema(old, steps), new, "input"):
        place = format_path(find_callers_path(path, steps)) or "its arguments"
        yield f"{name} no longer takes every value of {place}{detail}"


def describe_refused_results(
    name: str, branch: Branch, old: JsonObject, new: JsonObject | None
) -> Iterator[str]:
    """Describes the results that the old output schema may refuse, even once they are converted back."""
    if new is None:
        yield f"{name} no longer promises a structured result"
        return
    converted = convert_schema(new, [planned.step for planned in branch.result_steps])
    for path, detail in _list_refusals(old, converted, "output"):
        yield f"{name} may give a result that does not fit at {format_path(path) or 'its top'}{detail}"


def describe_unselected_values(name: str, branches: Sequence[Branch], old: JsonObject) -> Iterator[str]:
    """Describes the values of a split's selector that no part of it takes."""
    if not all(branch.conditions for branch in branches):
        return
    conditions = [condition for branch in branches for condition in branch.conditions]
    for path in dict.fromkeys(condition.path for condition in conditions):
        choices = keyword_at(old, path, "enum")
        taken = [condition.value for condition in conditions if condition.path == path]
        if not isinstance(choices, list) or len(taken) < len(branches):
            continue
        left = [show_value(choice) for choice in choices if not any(same_json(choice, one) for one in taken)]
        if left:
            yield f"{name} has been split, and no part takes {format_path(path)} = {join_names(left)}"


def _list_refusals(
    old: JsonObject, new: JsonObject, side: Literal["input", "output"]
) -> list[tuple[FieldPath, str]]:
    if old == new:
        return []
    # Loaded here, so that a pin of unchanged schemas starts without the comparison.
    from mcpver.schema.diff.change import ChangeKind
    from mcpver.schema.diff.walk import find_schema_changes
    from mcpver.schema.reading.document import SchemaDocument
    from mcpver.schema.reading.normalise import BeyondLimitsError

    kinds = {ChangeKind.REFUSED, ChangeKind.NEW_ENUM_VALUE, ChangeKind.NULL_DROPPED}
    if side == "output":
        kinds |= {ChangeKind.REQUIRED, ChangeKind.REMOVED}
    try:
        changes = find_schema_changes(SchemaDocument(old), SchemaDocument(new), side, lambda *_: [])
    except (BeyondLimitsError, RecursionError):
        return []
    refusals: dict[FieldPath, str] = {}
    for change in changes:
        if change.effect in kinds:
            refusals.setdefault(change.path, f" ({change.detail})" if change.detail else "")
    return list(refusals.items())
