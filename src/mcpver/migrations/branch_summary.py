"""Says in words and paths what a branch of a plan does, for reports and release notes."""

from collections.abc import Iterator
from typing import Literal

from mcpver.migrations.declarations import Conversion, Migration
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.plan import Branch, Plan
from mcpver.migrations.steps.moves import MoveValues, Nest, Unnest, find_destination
from mcpver.migrations.steps.step import Step
from mcpver.migrations.value_steps import SchemaPlace, make_step
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import JsonObject


def list_selectors(branch: Branch) -> JsonObject:
    """Gives the arguments that select this part of a split, by path."""
    return {format_path(condition.path): condition.value for condition in branch.conditions}


def list_fixed_arguments(branch: Branch) -> JsonObject:
    """Gives the arguments that every call gets, by their paths in the target."""
    return {format_path(path): value for path, value in branch.fixed_arguments().items()}


def list_moved_paths(branch: Branch) -> dict[str, str]:
    """Gives the path in the target for each path that a step moves. `*` stands for every member."""
    steps = branch.applied_steps
    moved = {}
    destinations: set[FieldPath] = set()
    for index, step in enumerate(steps):
        for old, new in _list_moves(step):
            if old not in destinations:
                moved[format_path(old)] = format_path(find_destination(new, steps[index + 1 :]))
        destinations.update(new for _, new in _list_moves(step))
        if isinstance(step, Nest):
            moved["*"] = f"{format_path(step.path)}.*"
        elif isinstance(step, Unnest):
            moved[f"{format_path(step.path)}.*"] = "*"
    return {old: new for old, new in moved.items() if old != new}


def describe_operation(entry: Conversion) -> str:
    """Says what a conversion does to its value, from old to new. It is empty for a plain move."""
    place = SchemaPlace({}, read_path(entry.path, None))
    step = make_step(entry, place, place)
    return step.describe() if step else ""


def find_pin_need(entry: Migration, plan: Plan) -> Literal["never", "sometimes", "always"]:
    """Tells for how many of its values a migration needs a pin. `plan` is that for a caller of any release."""
    if not any(entry in branch.pin_only for branch in plan.branches):
        return "never"
    applied = [planned for branch in plan.branches for planned in branch.steps if not planned.is_pin_only]
    is_applied = any(source.migration == entry for planned in applied for source in planned.sources)
    return "sometimes" if is_applied else "always"


def _list_moves(step: Step) -> Iterator[tuple[FieldPath, FieldPath]]:
    if isinstance(step, MoveValues):
        yield from ((step.parents + move.old, step.parents + move.new) for move in step.moves)
