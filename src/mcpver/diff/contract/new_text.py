"""Lists everything that a definition says, and that its earlier form did not say in the same place."""

import json
import re
from collections.abc import Iterator
from typing import TypeAlias

from msgspec import Struct

from mcpver.findings.finding import NewText
from mcpver.support.json_value import Json, JsonObject, as_list, as_object, as_text, same_json

# The keys of the texts that are written for a model or a person to read.
PROSE_KEYS = ("description", "title", "instructions")
# Most schemas name one of these, and it says nothing to their reader.
_STANDARD_DIALECT = r"https?://json-schema\.org/(draft-0[4-7]|draft/20(19-09|20-12))/schema#?"

# The keys and indexes that lead from a definition to a value in it.
DefinitionKeys: TypeAlias = tuple[str | int, ...]


class NewValue(Struct, frozen=True):
    """A new or changed value of a definition. The small settings of a new object are one value."""

    keys: DefinitionKeys
    value: Json

    def as_text(self, start: str = "") -> NewText:
        """Writes it out for a report. `start` goes before its place."""
        steps = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        place = start + steps if start else steps.removeprefix(".")
        if isinstance(self.value, str) and self.value.strip():
            return NewText(place, self.value)
        return NewText(place, json.dumps(self.value, ensure_ascii=False))


def list_new_text(old: JsonObject | None, new: JsonObject, place: str = "") -> tuple[NewText, ...]:
    """Lists each new or changed value, whole. `old` is None if all of `new` is new. `place` says where both are."""
    return tuple(value.as_text(place) for value in list_new_values(old, new))


def list_new_values(old: JsonObject | None, new: JsonObject) -> Iterator[NewValue]:
    """Finds each new or changed value. It knows no keyword, so a field that no rule looks at is found too."""
    return _compare_objects((), old, new)


def _compare_objects(keys: DefinitionKeys, old: JsonObject | None, new: JsonObject) -> Iterator[NewValue]:
    if re.fullmatch(_STANDARD_DIALECT, as_text(new.get("$schema"))):
        new = {key: value for key, value in new.items() if key != "$schema"}
    if old is None and keys:
        # The small settings of a new object, such as a parameter's type and bounds, share one line.
        settings = {key: value for key, value in new.items() if _is_setting(key, value)}
        if settings or not new:
            yield NewValue(keys, settings)
        new = {key: value for key, value in new.items() if key not in settings}
    known = old or {}
    for key in sorted(new, key=lambda key: (key != "name", key not in PROSE_KEYS)):
        if key not in known or not same_json(known[key], new[key]):
            yield from _compare_values((*keys, key), known.get(key), new[key])


def _compare_values(keys: DefinitionKeys, old: Json, new: Json) -> Iterator[NewValue]:
    if isinstance(new, dict):
        yield from _compare_objects(keys, as_object(old) if isinstance(old, dict) else None, new)
    elif _has_objects(new):
        old_items = as_list(old)
        for index, item in enumerate(new):
            if index >= len(old_items):
                yield from _compare_values((*keys, index), None, item)
            elif not same_json(old_items[index], item):
                yield from _compare_values((*keys, index), old_items[index], item)
    else:
        yield NewValue(keys, new)


def _is_setting(key: str, value: Json) -> bool:
    return key not in PROSE_KEYS and not isinstance(value, dict) and not _has_objects(value)


def _has_objects(value: Json) -> bool:
    return any(isinstance(item, dict) for item in as_list(value))
