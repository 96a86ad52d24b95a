"""Finds the signs that a number is in another unit, so that forwarding it as it is would be wrong."""

from fractions import Fraction

from mcpver.diff.conversions import evidence
from mcpver.diff.conversions.schema_field import NUMBER_TYPES, SchemaField
from mcpver.diff.conversions.suggestion import Operation
from mcpver.migrations.steps.numbers import to_fraction
from mcpver.migrations.units import Unit, compare_units, find_unit, find_unit_at
from mcpver.support.json_value import Json, is_number

_USUAL_FACTORS = (60, 100, 1_000, 1_024, 3_600, 60_000, 1_000_000)


def doubt_unit(old: SchemaField, new: SchemaField) -> Operation | None:
    """Gives the doubt about a number's unit, with the scale that would settle it, if that can be told."""
    if NUMBER_TYPES.isdisjoint(old.types | new.types):
        return None
    return doubt_unit_of_any_type(old, new)


def doubt_unit_of_any_type(old: SchemaField, new: SchemaField) -> Operation | None:
    """Gives the same doubt also where the number may be written in a string, or be one of a list."""
    old_unit, new_unit = _find_unit(old), _find_unit(new)
    if old_unit and new_unit:
        doubt = f"its unit seems to have changed from {old_unit.name} to {new_unit.name}"
        if change := compare_units(old_unit, new_unit):
            return Operation(scale=change.scale, doubt=doubt)
        is_same = old_unit.quantity == new_unit.quantity and (
            old_unit == new_unit or old_unit.quantity != "money"
        )
        return None if is_same else Operation(doubt=doubt)
    ratio = _divide(evidence.find_default(new), evidence.find_default(old))
    is_one_sided = bool(old_unit or new_unit)
    if ratio and (ratio in _USUAL_FACTORS or 1 / ratio in _USUAL_FACTORS) and (is_one_sided or ratio > 100):
        scale = ratio.numerator if ratio.denominator == 1 else float(ratio)
        return Operation(scale=scale, doubt="its default changed as if it were in another unit")
    unit = old_unit or new_unit
    if unit and old.name != new.name and ratio != 1:
        doubt = f"only one of {old.place} and {new.place} says that it is in {unit.name}"
        if unit.name == "cents":
            # An amount that names no unit is nearly always in whole dollars or euros.
            return Operation(scale=100 if new_unit else 0.01, doubt=doubt)
        return Operation(doubt=f"{doubt}, so it may need a scale")
    return None


def _find_unit(field: SchemaField) -> Unit | None:
    return find_unit_at(field.schema, field.path) or find_unit(field.name, field.text)


def _divide(dividend: Json, divisor: Json) -> Fraction | None:
    if not (is_number(dividend) and is_number(divisor)):
        return None
    top, bottom = to_fraction(dividend), to_fraction(divisor)
    return top / bottom if top and bottom else None
