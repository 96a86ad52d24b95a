"""Decides how much of a conversion a call gets under an unchanged tool name, where its caller may be a current one.

A conversion applies only to a call that shows its age: it uses the old parameter name, lacks a newly required
one, or has a value that only the old schema accepts. The rest is served only under a pin.
"""

from typing import NamedTuple

from msgspec.structs import replace

from mcpver.migrations.schema_lookup import accepts_at, declares, is_required, types_at
from mcpver.migrations.steps.list_casts import FromList, Join, Split, ToList
from mcpver.migrations.steps.replace_values import ReplaceValues
from mcpver.migrations.steps.scalar_casts import CastScalar, FromJson, ToJson
from mcpver.migrations.steps.step import Step, ValueStep
from mcpver.migrations.steps.supply import CopyValue, DropValue, SupplyDefault
from mcpver.migrations.steps.time_casts import FromUnix, ToUnix
from mcpver.migrations.steps.value_editing import JSON_TYPES, NUMBER_TYPES, SCALAR_TYPES
from mcpver.migrations.value_steps import SchemaPlace


class AgeSplit(NamedTuple):
    """The two parts of a step. Either may be missing."""

    # It changes only calls that show their age.
    for_old_calls: Step | None
    # It would also change a correct new call.
    pin_only: Step | None


def split_by_age(step: Step, old: SchemaPlace, new: SchemaPlace) -> AgeSplit:
    """Where the new schema is not known, the operation itself tells an old value from a new one, if it can."""
    if isinstance(step, SupplyDefault | CopyValue):
        is_newly_required = (
            is_required(new.schema, new.path) if new.schema else not declares(old.schema, old.path)
        )
        if is_newly_required:
            return AgeSplit(replace(step, unless=new.path), None)
        return AgeSplit(None, step)
    if is_name_given_up(old, new) or (isinstance(step, DropValue) and not declares(new.schema, old.path)):
        return AgeSplit(step, None)
    if old.path == new.path and isinstance(step, ReplaceValues):
        return _split_replacements(step, new)
    if old.path == new.path and isinstance(step, ValueStep):
        return _split_by_type(step, old, new)
    return AgeSplit(None, step)


def is_name_given_up(old: SchemaPlace, new: SchemaPlace) -> bool:
    """Whether a value at the old path is itself the sign of an old call."""
    return old.path != new.path and not declares(new.schema, old.path)


def _split_replacements(step: ReplaceValues, new: SchemaPlace) -> AgeSplit:
    new_values = [replacement.new for replacement in step.replacements]
    only_old, also_new = [], []
    for replacement in step.replacements:
        is_valid = (
            accepts_at(new.schema, new.path, replacement.old) if new.schema else replacement.old in new_values
        )
        if is_valid:
            also_new.append(replacement)
        else:
            only_old.append(replacement)
    return AgeSplit(
        replace(step, replacements=tuple(only_old)) if only_old else None,
        replace(step, replacements=tuple(also_new)) if also_new else None,
    )


def _split_by_type(step: ValueStep, old: SchemaPlace, new: SchemaPlace) -> AgeSplit:
    converted_types = _types_converted_by(step)
    if not converted_types:
        return AgeSplit(None, step)
    if not new.schema:
        return AgeSplit(
            replace(
                step, only_types=converted_types - {"string"} if isinstance(step, ToJson) else converted_types
            ),
            None,
        )
    only_old = converted_types - types_at(new.schema, new.path)
    also_new = (converted_types - only_old) & (old.types or JSON_TYPES)
    return AgeSplit(
        replace(step, only_types=only_old) if only_old else None,
        replace(step, only_types=also_new) if also_new else None,
    )


def _types_converted_by(step: ValueStep) -> frozenset[str]:
    """The types of the values that a cast changes. Empty for a step that keeps the type, as `scale` does."""
    if isinstance(step, CastScalar):
        return SCALAR_TYPES - (NUMBER_TYPES if step.target == "number" else {step.target})
    if isinstance(step, FromJson | Split | ToUnix):
        return frozenset({"string"})
    if isinstance(step, FromList | Join):
        return frozenset({"array"})
    if isinstance(step, FromUnix):
        return NUMBER_TYPES
    if isinstance(step, ToList):
        return frozenset() if step.wraps_lists else SCALAR_TYPES | {"object"}
    return JSON_TYPES - {"null"} if isinstance(step, ToJson) else frozenset()
