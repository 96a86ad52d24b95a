"""Tells the keys that are data from those that name fields, because a report shows paths and no data."""

from mcpver.model.json_value import JsonObject
from mcpver.replay.kinds import is_field_name
from mcpver.schema.change import EACH_EXTRA, Path

_MANY_RECORDS = 3


def is_a_map(holder: JsonObject, arguments: JsonObject) -> bool:
    """Most of its keys are no names, or it holds a row of like records, or records under what was asked for."""
    if 2 * sum(map(is_field_name, holder)) < len(holder):
        return True
    first = next(iter(holder.values()), None)
    if not (isinstance(first, dict) and first):
        return False
    if not all(isinstance(value, dict) and value.keys() == first.keys() for value in holder.values()):
        return False
    asked = [item for value in arguments.values() for item in (value if isinstance(value, list) else [value])]
    return len(holder) >= _MANY_RECORDS or any(key in asked for key in holder)


def without_data(path: Path) -> Path:
    return tuple(EACH_EXTRA if isinstance(step, str) and not is_field_name(step) else step for step in path)
