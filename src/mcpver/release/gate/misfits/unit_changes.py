"""Finds the values that a plan would forward in the wrong unit, such as 30 seconds as 30 milliseconds."""

from collections.abc import Iterator
from fractions import Fraction
from math import prod
from typing import NamedTuple

from mcpver.findings.finding import Finding
from mcpver.migrations.declarations import Conversion, Migration
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.plan import Branch, PlannedStep
from mcpver.migrations.proof.paths import (
    find_origin,
    list_destinations,
    list_origins,
)
from mcpver.migrations.steps.numbers import from_fraction
from mcpver.migrations.steps.replace_values import ReplaceValues
from mcpver.migrations.steps.scale import Scale
from mcpver.migrations.steps.select import SelectBranch
from mcpver.migrations.steps.step import Step
from mcpver.migrations.steps.supply import DropValue
from mcpver.migrations.steps.value_editing import ABSENT
from mcpver.migrations.units import find_unit_change
from mcpver.release.gate.migration_findings import GateRemedy, declaring_command
from mcpver.release.gate.misfits.context import MisfitContext, make_misfit
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import JsonObject


class _ForwardedValue(NamedTuple):
    """A value that a migration sends from an old place to a new one."""

    is_result: bool
    old_path: FieldPath
    new_path: FieldPath
    # The steps that convert it, from old to new.
    steps: list[Step]
    # The migration that answers for it.
    entry: Migration


def check_units(context: MisfitContext, name: str) -> Iterator[Finding]:
    """Checks the values of a name of the last release that a new migration moves, scales or takes to another tool."""
    for branch in context.get_trial(name).plan.branches:
        values = [*_list_arguments(context, name, branch), *_list_result_fields(branch)]
        for value in values:
            key = "outputSchema" if value.is_result else "inputSchema"
            schemas = context.old_schema(name, key), context.new_schema(branch.target, key)
            if context.pair.is_new(value.entry) and not any(map(_replaces_numbers, value.steps)):
                yield from _check_value(name, value, *schemas)


def _check_value(name: str, value: _ForwardedValue, old: JsonObject, new: JsonObject) -> Iterator[Finding]:
    change = find_unit_change(old, value.old_path, new, value.new_path)
    scales = [step.factor for step in value.steps if isinstance(step, Scale)]
    scale = prod(scales, start=Fraction(1))
    if change is None or change.is_met_by(scale):
        return
    old_path, new_path = format_path(value.old_path), format_path(value.new_path)
    effect = (
        f"its scale of {from_fraction(scale)} is wrong"
        if scales
        else "its values would be passed on unscaled"
    )
    subject = "it" if value.entry.key.parameter else old_path
    message = f"{subject} was in {change.old.name}, and {new_path} is in {change.new.name}, so {effect}"
    is_renamed = value.old_path[-1] != value.new_path[-1] or (
        isinstance(value.entry, Conversion) and value.entry.to
    )
    conversion = Conversion(
        tool=name,
        param=None if value.is_result else old_path,
        result=old_path if value.is_result else None,
        to=new_path if is_renamed else None,
        kind=value.entry.key.kind,
        scale=change.scale,
    )
    yield make_misfit(
        value.entry, message, GateRemedy(command=declaring_command(conversion)), ["unit", old_path]
    )


def _replaces_numbers(step: Step) -> bool:
    """With such a step, a value is not simply passed on."""
    if isinstance(step, ReplaceValues):
        return any(replacement.new is not ABSENT for replacement in step.replacements)
    return isinstance(step, DropValue | SelectBranch)


def _list_arguments(context: MisfitContext, name: str, branch: Branch) -> Iterator[_ForwardedValue]:
    schema = context.old_schema(name)
    entries: dict[FieldPath, Migration] = {}
    if branch.renames:
        entries = {read_path(text, schema): branch.renames[0] for text in Parameters(schema).paths()}
    entries |= _index_migrations(branch.steps)
    steps = branch.applied_steps
    converting = list_origins(steps)
    for path, entry in entries.items():
        own = [step for origin, step in converting if origin[: len(path)] == path]
        yield _ForwardedValue(False, path, branch.find_destination(path), own, entry)


def _list_result_fields(branch: Branch) -> Iterator[_ForwardedValue]:
    steps = [planned.step for planned in branch.result_steps]
    converting = list_destinations(steps)
    for planned in branch.result_steps:
        for source in planned.sources:
            assert isinstance(source.migration, Conversion)
            path = read_path(source.migration.path, None)
            own = [step.inverse() for old_path, step in converting if old_path[: len(path)] == path]
            yield _ForwardedValue(True, path, find_origin(path, steps), own, source.migration)


def _index_migrations(planned_steps: tuple[PlannedStep, ...]) -> dict[FieldPath, Migration]:
    """Gives, by old path, the migration that scales a value, or else the one that moves it."""
    steps = [planned.step for planned in planned_steps]
    entries: dict[FieldPath, Migration] = {}
    for index, planned in enumerate(planned_steps):
        for source in planned.sources:
            path = planned.step.path if isinstance(planned.step, Scale) else source.path
            if path is not None:
                entries.setdefault(find_origin(path, steps[:index]), source.migration)
    return entries
