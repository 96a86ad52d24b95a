"""Reads and edits the parts of a JSON value by path. Only the containers on the way to a change are copied."""

from collections.abc import Callable, Iterator

from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath
from mcpver.support.json_value import Json

# Stands for a property that is not there. An edit that gives it removes the property, or the item.
ABSENT: Json = object()
NUMBER_TYPES = frozenset({"integer", "fraction"})
SCALAR_TYPES = NUMBER_TYPES | {"string", "boolean"}
JSON_TYPES = SCALAR_TYPES | {"null", "array", "object"}


def json_type(value: Json) -> str:
    """Names the type of a value as JSON Schema does, except that a number which is no integer is a "fraction"."""
    if isinstance(value, str):
        return "string"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int):
        return "integer"
    if isinstance(value, float):
        return "integer" if value.is_integer() else "fraction"
    if isinstance(value, list):
        return "array"
    return "object" if isinstance(value, dict) else "null"


def edit_values(value: Json, path: FieldPath, edit: Callable[[Json], Json]) -> Json:
    """Applies `edit` at each place that the path names. It gets ABSENT for a last property that is missing."""
    if not path:
        return edit(value)
    step, rest = path[0], path[1:]
    if isinstance(value, dict) and isinstance(step, str):
        if rest and step not in value:
            return value
        member = value.get(step, ABSENT)
        edited = edit_values(member, rest, edit) if rest else edit(member)
        return value if edited is member else _with_edits(value, {step: edited})
    if isinstance(value, dict) and step == EACH_VALUE:
        return _with_edits(value, {key: edit_values(member, rest, edit) for key, member in value.items()})
    if isinstance(value, list) and isinstance(step, int) and step != EACH_VALUE:
        items = [
            edit_values(item, rest, edit) if step in (EACH_ITEM, position) else item
            for position, item in enumerate(value)
        ]
        if any(new is not old for new, old in zip(items, value, strict=True)):
            return [item for item in items if item is not ABSENT]
    return value


def _with_edits(original: dict[str, Json], edits: dict[str, Json]) -> dict[str, Json]:
    edited = original
    for key, member in edits.items():
        if member is original.get(key, ABSENT):
            continue
        if edited is original:
            edited = dict(original)
        if member is ABSENT:
            del edited[key]
        else:
            edited[key] = member
    return edited


def values_at(value: Json, path: FieldPath) -> Iterator[Json]:
    """Gives each value that the path names."""
    if not path:
        yield value
        return
    step = path[0]
    members: list[Json] = []
    if isinstance(value, dict) and step == EACH_VALUE:
        members = list(value.values())
    elif isinstance(value, dict) and step in value:
        members = [value[step]]
    elif isinstance(value, list) and step == EACH_ITEM:
        members = value
    elif isinstance(value, list) and isinstance(step, int) and 0 <= step < len(value):
        members = [value[step]]
    for member in members:
        yield from values_at(member, path[1:])


def value_at(value: Json, path: FieldPath) -> Json:
    """Gives the first value that the path names, or ABSENT."""
    for index, step in enumerate(path):
        if not isinstance(step, str):
            return next(values_at(value, path[index:]), ABSENT)
        if not isinstance(value, dict) or step not in value:
            return ABSENT
        value = value[step]
    return value


def put_value(holder: Json, names: FieldPath, value: Json) -> Json:
    """Gives a copy with the value at a path of property names. Objects that are missing on the way are made."""
    if not names:
        return value
    members = holder if isinstance(holder, dict) else {}
    return {**members, names[0]: put_value(members.get(names[0]), names[1:], value)}


def remove_value(holder: Json, names: FieldPath) -> Json:
    """Gives a copy without the value at a path of property names. An object that this leaves empty goes too."""
    if not isinstance(holder, dict) or names[0] not in holder:
        return holder
    if len(names) == 1:
        return _with_edits(holder, {str(names[0]): ABSENT})
    inner = remove_value(holder[names[0]], names[1:])
    is_emptied = inner == {} and inner is not holder[names[0]]
    return _with_edits(holder, {str(names[0]): ABSENT if is_emptied else inner})


def split_at_last_wildcard(path: FieldPath) -> tuple[FieldPath, FieldPath]:
    """Splits a path into the part that names many objects, and the property names within each."""
    end = max((index + 1 for index, step in enumerate(path) if isinstance(step, int)), default=0)
    return path[:end], path[end:]
