"""Chooses the operation that takes a value from its old form to its new one.

A schema seldom settles this: any string accepts JSON text, and a joined list too. So an operation has no doubt
only where the definitions say which form is meant.
"""

from mcpver.diff.conversions import evidence
from mcpver.diff.conversions.enum_values import convert_boolean_to_enum, convert_enum, convert_enum_to_boolean
from mcpver.diff.conversions.schema_field import NUMBER_TYPES, SCALAR_TYPES, SchemaField
from mcpver.diff.conversions.suggestion import Operation
from mcpver.migrations.declarations import Cast
from mcpver.support.phrasing import show_value
from mcpver.support.words import split_words

_TEXT = frozenset({"string"})
_BOOLEAN = frozenset({"boolean"})
_LIST = frozenset({"array"})
_CONTAINERS = frozenset({"array", "object"})


def find_operations(old: SchemaField, new: SchemaField, *, is_result: bool) -> list[Operation]:
    """Lists the operations that may lead from the old form to the new, the surest first."""
    if not old.types or not new.types:
        return []
    if old.types == new.types == _TEXT and old.choices and new.choices:
        return convert_enum(old, new, may_omit=not is_result)
    if old.types <= new.types or old.types | new.types <= NUMBER_TYPES:
        return []
    if old.types == _BOOLEAN and new.types == _TEXT and new.choices:
        return convert_boolean_to_enum(old, new)
    if old.types == _TEXT and old.choices and new.types == _BOOLEAN:
        return convert_enum_to_boolean(old, new)
    operation = _find_cast(old, new)
    return [operation] if operation else []


def _find_cast(old: SchemaField, new: SchemaField) -> Operation | None:
    if old.types | new.types <= SCALAR_TYPES:
        return _cast_scalar(old, new)
    if new.types == _LIST and old.types <= SCALAR_TYPES | {"object"}:
        return _cast_to_list(old, new)
    if old.types == _LIST:
        return _cast_from_list(old, new)
    if new.types == _TEXT:
        return _cast_to_json(old, new)
    if old.types == _TEXT and new.types <= _CONTAINERS:
        return _cast_from_json(old)
    return None


def _cast_scalar(old: SchemaField, new: SchemaField) -> Operation | None:
    if old.types == _TEXT and new.types <= NUMBER_TYPES and evidence.holds_iso_time(old):
        return _cast_time("to-unix", new)
    if old.types <= NUMBER_TYPES and new.types == _TEXT and evidence.holds_iso_time(new):
        return _cast_time("from-unix", old)
    if new.types == _TEXT and old.types - _TEXT <= NUMBER_TYPES:
        return Operation(cast="string", doubt=_doubt_digits(old, new))
    if new.types <= NUMBER_TYPES and old.types - NUMBER_TYPES == _TEXT:
        cast: Cast = "number" if "fraction" in new.types else "integer"
        return Operation(cast=cast, doubt=_doubt_digits(new, old))
    if (old.types, new.types) == (_BOOLEAN, _TEXT):
        return Operation(cast="string", doubt=_doubt_truth_values(new))
    if new.types == _BOOLEAN:
        return Operation(cast="boolean", doubt=_doubt_truth_values(old))
    if old.types == _BOOLEAN and new.types <= NUMBER_TYPES:
        return Operation(cast="integer", doubt=_doubt_truth_values(new))
    return None


def _cast_time(cast: Cast, number: SchemaField) -> Operation:
    if not evidence.holds_unix_time(number):
        return Operation(cast=cast, doubt=f"nothing says that the number in {number.place} is a Unix time")
    unit = evidence.find_unix_unit(number)
    if unit is None:
        return Operation(
            cast=cast, doubt=f"nothing says whether {number.place} is in seconds or milliseconds"
        )
    return Operation(cast=cast, unit=unit)


def _doubt_digits(number: SchemaField, text: SchemaField) -> str:
    if form := evidence.find_new_form(number, text):
        return (
            f"the string may be more than the digits of the number (its definition says {show_value(form)})"
        )
    if evidence.holds_unix_time(number) != evidence.holds_unix_time(text):
        return "only one of the two definitions speaks of a Unix time"
    return ""


def _doubt_truth_values(field: SchemaField) -> str:
    """`field` is the side that is no boolean."""
    if "string" in field.types:
        if {"true", "false"} <= set(split_words(field.text)):
            return ""
        return f'nothing says that the string in {field.place} is "true" or "false"'
    if field.choices in ([0, 1], [1, 0]) or (field.keyword("minimum"), field.keyword("maximum")) == (0, 1):
        return "" if field.types == {"integer"} else f"{field.place} may be a fraction"
    return f"nothing says that the number in {field.place} is 0 or 1"


def _cast_to_list(old: SchemaField, new: SchemaField) -> Operation | None:
    if old.types == _TEXT and not old.choices:
        if operation := _read_list_format(old, by_separator="split", by_json="from-json"):
            return operation
        if evidence.may_hold_several(old):
            return Operation(cast="split", doubt=f"nothing says how {old.place} separated its items")
    if new.items.types and old.types.isdisjoint(new.items.types):
        return None
    return Operation(cast="to-list")


def _cast_from_list(old: SchemaField, new: SchemaField) -> Operation | None:
    if new.types == _TEXT and not new.choices:
        if operation := _read_list_format(new, by_separator="join", by_json="to-json"):
            return operation
        if old.items.types and old.items.types <= _CONTAINERS:
            return _cast_to_json(old, new)
        if evidence.may_hold_several(new):
            return Operation(cast="join", doubt=f"nothing says how {new.place} separates its items")
    if "array" in new.types or new.types.isdisjoint(old.items.types):
        return None
    if new.types == {"object"} and not new.members.keys() & old.items.members.keys():
        return None
    if "string" not in new.types and evidence.may_hold_several(new):
        return Operation(cast="from-list", doubt=f"{new.place} may be a count or a sum, and not one item")
    return Operation(cast="from-list")


def _read_list_format(text: SchemaField, *, by_separator: Cast, by_json: Cast) -> Operation | None:
    """Gives the cast for the way in which a string says that it holds a list."""
    separator = evidence.find_separator(text)
    if separator is None:
        return Operation(cast=by_json) if evidence.holds_json_text(text) else None
    doubt = f"{text.place} speaks of both JSON and a separator" if evidence.holds_json_text(text) else ""
    return Operation(cast=by_separator, separator=None if separator == "," else separator, doubt=doubt)


def _cast_to_json(old: SchemaField, new: SchemaField) -> Operation | None:
    if new.choices:
        return None
    if not evidence.holds_json_text(new):
        if "string" in old.types:
            return None
        return Operation(cast="to-json", doubt=f"nothing says that {new.place} is JSON text")
    if "string" in old.types:
        return Operation(cast="to-json", doubt=f"a string in the old {old.place} may be JSON text already")
    return Operation(cast="to-json")


def _cast_from_json(old: SchemaField) -> Operation | None:
    if old.choices:
        return None
    doubt = "" if evidence.holds_json_text(old) else f"nothing says that {old.place} was JSON text"
    return Operation(cast="from-json", doubt=doubt)
