"""Checks the types of a definition's fields, as the official SDKs do when they parse a list."""

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mcpver.diff.acceptance.fault import REFUSES_LIST, AcceptanceFault
from mcpver.protocol.contract import EntryKind
from mcpver.schema.reading.references import SchemaLocation
from mcpver.support.json_value import Json, JsonObject, as_object, as_text, normalise_numbers
from mcpver.support.phrasing import show_value

_SURROGATE = r"[\ud800-\udfff]"
_ABSOLUTE_URI = (
    r"(?is)\s*(?:(?:https?|wss?|ftp):/*+[^\s/?#]+(?:[/?#].*)?|(?!(?:https?|wss?|ftp):)[a-z][a-z0-9+.-]*:.*)"
)
_TIMESTAMP = r"(?a)\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)"


class _FieldType(NamedTuple):
    description: str
    accepts: Callable[[Json], bool]
    is_required: bool = False


def _require(expected: _FieldType) -> _FieldType:
    return expected._replace(is_required=True)


def _choose_among(*values: str) -> _FieldType:
    return _FieldType(" or ".join(map(show_value, values)), lambda value: value in values)


def _match_text(description: str, pattern: str) -> _FieldType:
    return _FieldType(description, lambda value: re.fullmatch(pattern, as_text(value)) is not None)


_TEXT = _FieldType("a string", lambda value: isinstance(value, str))
_BOOLEAN = _FieldType("a boolean", lambda value: isinstance(value, bool))
_OBJECT = _FieldType("an object", lambda value: isinstance(value, dict))
_ARRAY = _FieldType("an array", lambda value: isinstance(value, list))
_INTEGER = _FieldType("an integer", lambda value: type(normalise_numbers(value)) is int)
_FRACTION = _FieldType("a number from 0 to 1", lambda value: type(value) in (int, float) and 0 <= value <= 1)

# In a key, `[]` stands for each item of an array and `*` for each value of an object.
_COMMON_FIELDS = {
    "name": _require(_TEXT),
    "title": _TEXT,
    "description": _TEXT,
    "_meta": _OBJECT,
    "icons": _ARRAY,
    "icons/[]": _OBJECT,
    "icons/[]/src": _require(_TEXT),
    "icons/[]/mimeType": _TEXT,
    "icons/[]/sizes": _ARRAY,
    "icons/[]/sizes/[]": _TEXT,
    "icons/[]/theme": _choose_among("light", "dark"),
}
_SCHEMA_FIELDS = {
    "type": _require(_choose_among("object")),
    "$schema": _TEXT,
    "properties": _OBJECT,
    "properties/*": _OBJECT,
    "required": _ARRAY,
    "required/[]": _TEXT,
}
_TOOL_FIELDS = {
    **_COMMON_FIELDS,
    "inputSchema": _require(_OBJECT),
    **{f"inputSchema/{key}": expected for key, expected in _SCHEMA_FIELDS.items()},
    "outputSchema": _OBJECT,
    **{f"outputSchema/{key}": expected for key, expected in _SCHEMA_FIELDS.items()},
    "annotations": _OBJECT,
    "annotations/title": _TEXT,
    "annotations/readOnlyHint": _BOOLEAN,
    "annotations/destructiveHint": _BOOLEAN,
    "annotations/idempotentHint": _BOOLEAN,
    "annotations/openWorldHint": _BOOLEAN,
    "execution": _OBJECT,
    "execution/taskSupport": _choose_among("forbidden", "optional", "required"),
}
_PROMPT_FIELDS = {
    **_COMMON_FIELDS,
    "arguments": _ARRAY,
    "arguments/[]": _OBJECT,
    "arguments/[]/name": _require(_TEXT),
    "arguments/[]/title": _FieldType("a string", lambda value: isinstance(value, str | None)),
    "arguments/[]/description": _TEXT,
    "arguments/[]/required": _BOOLEAN,
}
_TEMPLATE_FIELDS = {
    **_COMMON_FIELDS,
    "mimeType": _TEXT,
    "annotations": _OBJECT,
    "annotations/audience": _ARRAY,
    "annotations/audience/[]": _choose_among("user", "assistant"),
    "annotations/priority": _FRACTION,
    "annotations/lastModified": _match_text("a timestamp with an offset", _TIMESTAMP),
}
_FIELDS: dict[EntryKind, dict[str, _FieldType]] = {
    "tool": _TOOL_FIELDS,
    "prompt": _PROMPT_FIELDS,
    "template": _TEMPLATE_FIELDS,
    "resource": {**_TEMPLATE_FIELDS, "uri": _match_text("an absolute URI", _ABSOLUTE_URI), "size": _INTEGER},
}
# Revision 2026-07-28 lifts this requirement.
OUTPUT_ROOT_CHECK = "outputSchema/type"


def find_field_faults(kind: EntryKind, definition: JsonObject) -> Iterator[AcceptanceFault]:
    """Find the fields that are missing, or have a type that the SDKs refuse."""
    for key, expected in _FIELDS[kind].items():
        *steps, last = key.split("/")
        if steps and steps[0] not in definition:
            continue
        for location, parent in _follow_steps(definition, steps):
            if expected.is_required and isinstance(parent, dict) and last not in parent:
                problem = f"is missing, and must be {expected.description}"
                yield AcceptanceFault(REFUSES_LIST, key, (*location, last), problem)
            for name, value in _list_members(parent, last):
                if not expected.accepts(value):
                    problem = f"is {show_value(value)}, and must be {expected.description}"
                    yield AcceptanceFault(REFUSES_LIST, key, (*location, name), problem)


def find_unparsable_values(definition: JsonObject) -> Iterator[AcceptanceFault]:
    """Find what Python's `json` writes, but a client's JSON parser refuses."""
    if _is_strict_json(definition):
        return
    waiting: list[tuple[SchemaLocation, Json]] = [((), definition)]
    for location, value in waiting:
        if isinstance(value, dict | list):
            members = _list_members(value, "*" if isinstance(value, dict) else "[]")
            waiting += [((*location, name), member) for name, member in members]
        elif isinstance(value, float) and not math.isfinite(value):
            yield AcceptanceFault(
                REFUSES_LIST, "not-finite", location, f"is {show_value(value)}, which is not JSON"
            )
        for text in (as_text(value), *location[-1:]):
            if not text.isascii() and re.search(_SURROGATE, text):
                yield AcceptanceFault(REFUSES_LIST, "surrogate", location, "holds half of a surrogate pair")


def _is_strict_json(value: Json) -> bool:
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        return False
    return True


def _follow_steps(definition: JsonObject, steps: list[str]) -> list[tuple[SchemaLocation, Json]]:
    found: list[tuple[SchemaLocation, Json]] = [((), definition)]
    for step in steps:
        parents, found = found, []
        for location, parent in parents:
            found += [((*location, name), member) for name, member in _list_members(parent, step)]
    return found


def _list_members(parent: Json, step: str) -> list[tuple[str, Json]]:
    if step == "[]":
        return [(str(index), item) for index, item in enumerate(parent)] if isinstance(parent, list) else []
    if step == "*":
        return list(as_object(parent).items())
    return [(step, parent[step])] if step in as_object(parent) else []
