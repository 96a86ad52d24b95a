"""Tells maps, whose keys are data, from records, whose keys are field names. A report must not show data."""

import re

from mcpver.replay.field_kinds import is_field_name, words_of
from mcpver.replay.results.outcome import STRUCTURED
from mcpver.schema.reading.keywords import NOTHING, strip_notes
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.field_path import EACH_VALUE, FieldPath
from mcpver.support.json_value import Json, JsonObject

_MANY_RECORDS = 3
_NAME_OF_A_TALLY = re.compile(r"(^|_)((by|per)_|(count|histogram|distribution|breakdown)$)|^(label|tag)$")


class MapDetector:
    """Recognises the maps in one tool's results, from its output schema and from what they hold."""

    def __init__(self, output_schema: Json) -> None:
        self._declared: set[FieldPath] = set()
        for path, shape in Parameters(output_schema).places():
            if any(map(_declares_a_map, shape.branches)):
                self._declared.add(_strip_lists_and_wrapper(path))
        # At the root, a map is mostly a record that its author did not spell out.
        self._declared.discard(())

    def is_map(self, path: FieldPath, holder: JsonObject, arguments: JsonObject) -> bool:
        """Whether the keys of `holder` are data. `path` begins with the view."""
        names = _strip_lists_and_wrapper(path[1:])
        if names in self._declared or 2 * sum(map(is_field_name, holder)) < len(holder):
            return True
        if names and holder and isinstance(name := names[-1], str):
            # A server spells all its fields in one way, so capitalised keys in a lower-case field are data.
            if name.islower() and all(key.istitle() for key in holder):
                return True
            has_one_type = len({type(value) for value in holder.values()} - {float}) <= 1
            if has_one_type and _NAME_OF_A_TALLY.search("_".join(words_of(name))):
                return True
        return _holds_like_records(holder, arguments)


def _declares_a_map(schema: JsonObject) -> bool:
    if "properties" in schema:
        return False
    return strip_notes(schema.get("additionalProperties", {})) not in ({}, NOTHING)


def mask_data_keys(path: FieldPath) -> FieldPath:
    """Puts a wildcard in place of each key that does not look like a field name."""
    return tuple(EACH_VALUE if isinstance(step, str) and not is_field_name(step) else step for step in path)


def _strip_lists_and_wrapper(path: FieldPath) -> FieldPath:
    """Drops the steps into lists, and the key that an SDK wraps a value in, which a text block lacks."""
    names = tuple(step for step in path if isinstance(step, str) or step == EACH_VALUE)
    return names[1:] if names[:1] == (STRUCTURED,) else names


def _holds_like_records(holder: JsonObject, arguments: JsonObject) -> bool:
    """Whether all values are records with the same fields, and are many or were asked for by key."""
    first = next(iter(holder.values()), None)
    if not (isinstance(first, dict) and first):
        return False
    if not all(isinstance(value, dict) and value.keys() == first.keys() for value in holder.values()):
        return False
    asked = []
    for value in arguments.values():
        asked += value if isinstance(value, list) else [value]
    return len(holder) >= _MANY_RECORDS or any(key in asked for key in holder)
