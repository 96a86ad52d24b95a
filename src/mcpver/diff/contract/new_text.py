"""Lists everything that a definition says, and that its earlier form did not say in the same place."""

import json
from collections.abc import Iterator

from mcpver.findings.finding import NewText
from mcpver.support.json_value import Json, JsonObject, as_list, as_object, same_json

# The keys of the texts that are written for a model or a person to read.
PROSE_KEYS = ("description", "title", "instructions")


def list_new_text(old: JsonObject | None, new: JsonObject, place: str = "") -> tuple[NewText, ...]:
    """Lists each new or changed value, whole. `old` is None if all of `new` is new. `place` says where both are.

    It knows no keyword, so a field that no rule looks at is listed like any other.
    """
    return tuple(_compare_objects(place, old, new))


def _compare_objects(place: str, old: JsonObject | None, new: JsonObject) -> Iterator[NewText]:
    if old is None and place:
        # The small settings of a new object, such as a parameter's type and bounds, share one line.
        settings = {key: value for key, value in new.items() if _is_setting(key, value)}
        if settings or not new:
            yield NewText(place, _write_json(settings))
        new = {key: value for key, value in new.items() if key not in settings}
    known = old or {}
    for key in sorted(new, key=lambda key: (key != "name", key not in PROSE_KEYS)):
        if key not in known or not same_json(known[key], new[key]):
            yield from _compare_values(f"{place}.{key}" if place else key, known.get(key), new[key])


def _compare_values(place: str, old: Json, new: Json) -> Iterator[NewText]:
    if isinstance(new, dict):
        yield from _compare_objects(place, as_object(old) if isinstance(old, dict) else None, new)
    elif _has_objects(new):
        old_items = as_list(old)
        for index, item in enumerate(new):
            if index >= len(old_items):
                yield from _compare_values(f"{place}[{index}]", None, item)
            elif not same_json(old_items[index], item):
                yield from _compare_values(f"{place}[{index}]", old_items[index], item)
    elif isinstance(new, str) and new.strip():
        yield NewText(place, new)
    else:
        yield NewText(place, _write_json(new))


def _is_setting(key: str, value: Json) -> bool:
    return key not in PROSE_KEYS and not isinstance(value, dict) and not _has_objects(value)


def _has_objects(value: Json) -> bool:
    return any(isinstance(item, dict) for item in as_list(value))


def _write_json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)
