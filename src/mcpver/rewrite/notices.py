"""What a caller of an old name is told, and where."""

from collections.abc import Sequence
from datetime import date

import msgspec
from msgspec import Struct

from mcpver.protocol.meta_keys import NOTICES, STRUCTURED_NOTICE
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.support.phrasing import shorten

# Some model APIs refuse a whole request for one description that is longer.
_MAX_DESCRIPTION = 1024
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Notice(Struct, frozen=True, omit_defaults=True):
    message: str
    name: str
    parameter: str | None = None
    replacement: str | None = None
    sunset: date | None = None


def build_name_notice(name: str, replacement: str | None, sunset: date | None, how: str = "") -> Notice:
    advice = f" Use {replacement} instead{how}." if replacement else ""
    return Notice(f"Deprecated: {name} {_ends(sunset)}.{advice}", name, None, replacement, sunset)


def build_parameter_notice(name: str, old: str, new: str, sunset: date | None) -> Notice:
    return Notice(
        f"Deprecated: the parameter {old} {_ends(sunset)}. Use {new} instead.", name, old, new, sunset
    )


def add_to_definition(definition: JsonObject, notices: Sequence[Notice]) -> JsonObject:
    if not notices or _has_notices(definition):
        return definition
    own = as_text(definition.get("description"))
    text = f"{_text(notices)}\n\n{own}".rstrip()
    description = shorten(text, _MAX_DESCRIPTION) if len(own) <= _MAX_DESCRIPTION else text
    return _marked(definition, notices) | {"description": description}


def add_to_result(kind: str, result: JsonObject, notices: Sequence[Notice], *, has_room: bool) -> JsonObject:
    """Adds the notices to a result, but never to a prompt's messages, which a model obeys.

    Clients validate `structuredContent`, so it gets them only with `has_room`.
    """
    if kind == "prompt":
        return add_to_definition(result, notices)
    content = result.get("content") or []
    if not isinstance(content, list) or _has_notices(result):
        return result
    text = _text(notices)
    edited = _marked(result, notices) | {"content": [*content, {"type": "text", "text": text}]}
    fields = _fields_of(result.get("structuredContent")) if has_room else None
    if fields is not None and STRUCTURED_NOTICE not in fields:
        edited["structuredContent"] = fields | {STRUCTURED_NOTICE: text}
    return edited


def _fields_of(structured: Json) -> JsonObject | None:
    """None for anything but an object. A proxy leaves the value unparsed, and then its fields stay so."""
    if not isinstance(structured, msgspec.Raw):
        return structured if isinstance(structured, dict) else None
    try:
        return _decode_fields(structured)
    except (msgspec.MsgspecError, UnicodeError):
        return None


def _ends(sunset: date | None) -> str:
    return f"is supported until {sunset}" if sunset else "will be removed"


def _text(notices: Sequence[Notice]) -> str:
    return " ".join(notice.message for notice in notices)


def _has_notices(definition: JsonObject) -> bool:
    """It comes from a server that serves its migrations itself."""
    return NOTICES in as_object(definition.get("_meta"))


def _marked(fields: JsonObject, notices: Sequence[Notice]) -> JsonObject:
    return fields | {"_meta": as_object(fields.get("_meta")) | {NOTICES: msgspec.to_builtins(list(notices))}}
