"""Deprecation notices: what a caller of an old name is told, and where the text goes."""

from collections.abc import Sequence
from datetime import date

import msgspec
from msgspec import Struct

from mcpver.migrations.declarations import Conversion
from mcpver.protocol.meta_keys import NOTICES, STRUCTURED_NOTICE
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.support.phrasing import shorten

# Some model APIs refuse a whole request for one description that is longer.
MAX_DESCRIPTION = 1024
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Notice(Struct, frozen=True, omit_defaults=True):
    """One deprecation notice, as it appears in `_meta`."""

    message: str
    name: str
    parameter: str | None = None
    replacement: str | None = None
    sunset: date | None = None


def build_name_notice(
    name: str, replacement: str | None, sunset: date | None, how: str = "", condition: str = ""
) -> Notice:
    """Builds the notice for a deprecated tool or prompt.

    `how` says how the arguments change, and `condition` which calls of a split are meant.
    """
    advice = f" Use {replacement} instead{how}." if replacement else ""
    message = f"Deprecated: {name}{condition} {_describe_sunset(sunset)}.{advice}"
    return Notice(message, name, None, replacement, sunset)


def build_conversion_notice(name: str, conversion: Conversion, subject: str, change: str) -> Notice:
    """Builds the notice that says what was converted in a call, or in its result."""
    message = f"Deprecated: {subject} {_describe_sunset(conversion.sunset)}. Converted: {change}."
    return Notice(message, name, conversion.path, conversion.to, conversion.sunset)


def build_parameter_notice(name: str, old: str, new: str, sunset: date | None) -> Notice:
    """Builds the notice for a renamed parameter."""
    return Notice(
        f"Deprecated: the parameter {old} {_describe_sunset(sunset)}. Use {new} instead.",
        name,
        old,
        new,
        sunset,
    )


def add_to_definition(definition: JsonObject, notices: Sequence[Notice]) -> JsonObject:
    """Puts the notices at the start of a definition's description, and into its `_meta`."""
    if not notices or _has_notices(definition):
        return definition
    own = as_text(definition.get("description"))
    text = f"{_join_messages(notices)}\n\n{own}".rstrip()
    description = shorten(text, MAX_DESCRIPTION) if len(own) <= MAX_DESCRIPTION else text
    return _add_to_meta(definition, notices) | {"description": description}


def add_to_result(kind: str, result: JsonObject, notices: Sequence[Notice], *, has_room: bool) -> JsonObject:
    """Adds the notices to a result, but never to a prompt's messages, which a model obeys.

    Clients validate `structuredContent`, so it gets them only with `has_room`.
    """
    if kind == "prompt":
        return add_to_definition(result, notices)
    content = result.get("content") or []
    if not isinstance(content, list) or _has_notices(result):
        return result
    text = _join_messages(notices)
    edited = _add_to_meta(result, notices) | {"content": [*content, {"type": "text", "text": text}]}
    fields = _read_fields(result.get("structuredContent")) if has_room else None
    if fields is not None and STRUCTURED_NOTICE not in fields:
        edited["structuredContent"] = fields | {STRUCTURED_NOTICE: text}
    return edited


def _read_fields(structured: Json) -> JsonObject | None:
    """Returns the fields of an object, or else None. If a proxy left it unparsed, its fields stay unparsed."""
    if not isinstance(structured, msgspec.Raw):
        return structured if isinstance(structured, dict) else None
    try:
        return _decode_fields(structured)
    except (msgspec.MsgspecError, UnicodeError):
        return None


def _describe_sunset(sunset: date | None) -> str:
    return f"is supported until {sunset}" if sunset else "will be removed"


def _join_messages(notices: Sequence[Notice]) -> str:
    return " ".join(notice.message for notice in notices)


def _has_notices(definition: JsonObject) -> bool:
    """Whether a server that serves its own migrations has already added notices."""
    return NOTICES in as_object(definition.get("_meta"))


def _add_to_meta(fields: JsonObject, notices: Sequence[Notice]) -> JsonObject:
    return fields | {"_meta": as_object(fields.get("_meta")) | {NOTICES: msgspec.to_builtins(list(notices))}}
