"""Tells the keys that are data from those that name fields, because a report shows paths and no data."""

import re

from mcpver.replay.field_kinds import is_field_name, words_of
from mcpver.replay.results.outcome import STRUCTURED
from mcpver.schema.reading.keywords import NOTHING, strip_notes
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.field_path import EACH_VALUE, FieldPath
from mcpver.support.json_value import Json, JsonObject

_MANY_RECORDS = 3
_OF_A_TALLY = re.compile(r"(^|_)((by|per)_|(count|histogram|distribution|breakdown)$)|^(label|tag)$")


class MapDetector:
    def __init__(self, output_schema: Json) -> None:
        # At the root a map is mostly a record that its author did not spell out.
        self._declared = {
            _named(path)
            for path, shape in Parameters(output_schema).places()
            for branch in shape.branches
            if "properties" not in branch
            and strip_notes(branch.get("additionalProperties", {})) not in ({}, NOTHING)
        } - {()}

    def has(self, path: FieldPath, holder: JsonObject, arguments: JsonObject) -> bool:
        """`path` begins with the view."""
        names = _named(path[1:])
        if names in self._declared or 2 * sum(map(is_field_name, holder)) < len(holder):
            return True
        if names and holder:
            # A server spells all its fields in one way.
            are_proper_names = names[-1].islower() and all(key.istitle() for key in holder)
            is_uniform = len({type(value) for value in holder.values()} - {float}) <= 1
            if are_proper_names or (is_uniform and _OF_A_TALLY.search("_".join(words_of(names[-1])))):
                return True
        return _holds_like_records(holder, arguments)


def mask_data_keys(path: FieldPath) -> FieldPath:
    return tuple(EACH_VALUE if isinstance(step, str) and not is_field_name(step) else step for step in path)


def _named(path: FieldPath) -> tuple[str, ...]:
    """A text block holds what the wrapper of an SDK does, without the wrapper."""
    names = tuple(
        "*" if step == EACH_VALUE else step for step in path if isinstance(step, str) or step == EACH_VALUE
    )
    return tuple(map(str, names[names[:1] == (STRUCTURED,) :]))


def _holds_like_records(holder: JsonObject, arguments: JsonObject) -> bool:
    first = next(iter(holder.values()), None)
    if not (isinstance(first, dict) and first):
        return False
    if not all(isinstance(value, dict) and value.keys() == first.keys() for value in holder.values()):
        return False
    asked = [item for value in arguments.values() for item in (value if isinstance(value, list) else [value])]
    return len(holder) >= _MANY_RECORDS or any(key in asked for key in holder)
