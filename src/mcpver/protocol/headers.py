"""`Mcp-Name` and `Mcp-Param-*`: the parts of a body that a 2026-07-28 request repeats for gateways."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TypeAlias

from mcpver.protocol.replies import RpcReply, make_error_reply
from mcpver.rewrite.arguments import value_at
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json, JsonObject, as_object, as_text

# With names in lower case. A header that was repeated has its values joined, and so matches nothing.
Headers: TypeAlias = Mapping[str, str]
NAME = "mcp-name"
PARAMETER = "mcp-param-"
MISMATCH = -32020

_WRAPPED = re.compile(r"=\?base64\?(.*)\?=", re.DOTALL)
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_NAMING_KEYS = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


def name_in(method: str, params: JsonObject) -> str:
    return as_text(params.get("taskId" if method.startswith("tasks/") else _NAMING_KEYS.get(method, "")))


def annotated(schema: Json, path: FieldPath = ()) -> Iterator[tuple[str, FieldPath]]:
    """Each header that a schema asks for, with the path of its argument."""
    for name, inner in as_object(as_object(schema).get("properties")).items():
        if _TOKEN.fullmatch(token := as_text(as_object(inner).get("x-mcp-header"))):
            yield PARAMETER + token.lower(), (*path, name)
        yield from annotated(inner, (*path, name))


def for_arguments(schema: Json, arguments: Json) -> dict[str, str]:
    texts = {header: _text(value_at(arguments, path)) for header, path in annotated(schema)}
    return {header: spelled(text) for header, text in texts.items() if text is not None}


def spelled(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and not _WRAPPED.fullmatch(text):
        return text
    return f"=?base64?{b64encode(text.encode(errors='replace')).decode()}?="


def says(header: str | None, value: Json) -> bool:
    """Whether a header, or its absence, agrees with a value."""
    text = _text(value)
    if header is None or text is None:
        return header is None and text is None
    if wrapped := _WRAPPED.fullmatch(header):
        with suppress(ValueError):
            return b64decode(wrapped[1], validate=True).decode() == text
        return False
    return header == text or (not isinstance(value, str | bool) and re.sub(r"\.0+$", "", header) == text)


def first_mismatch(
    headers: Headers, given: tuple[Json, Json], forwarded: tuple[Json, Json], *, is_listed: bool
) -> str | None:
    """`given` and `forwarded` are each a schema with its arguments: the caller's, and the server's.

    A header may follow either schema. It may be missing only where the caller had no way to know of it.
    """
    values: dict[str, list[Json]] = {}
    for schema, arguments in (given, forwarded):
        for header, path in annotated(schema):
            values.setdefault(header, []).append(value_at(arguments, path))
    known = dict(annotated(given[0])) if is_listed else {}
    for header, options in values.items():
        if header in headers:
            if not any(says(headers[header], value) for value in options):
                return header
        elif header in known and not says(None, options[0]):
            return header
    return None


def mismatch(header: str) -> RpcReply:
    return make_error_reply(MISMATCH, f"The header {header.title()} does not match the body.")


def _text(value: Json) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(int(value) if value.is_integer() else float(value))
    return str(value) if isinstance(value, str | int) else None
