"""The HTTP headers of MCP. A modern request repeats parts of its body in them, for gateways to read."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from mcpver.protocol.replies import HEADER_MISMATCH, RpcReply, make_error_reply, revision_of
from mcpver.support.json_value import Json, JsonObject, as_object, as_text

# With names in lower case. A header that was repeated has its values joined, and so matches nothing.
Headers: TypeAlias = Mapping[str, str]
# The properties that lead to an argument. A header never repeats an item of a list.
_PropertyNames: TypeAlias = tuple[str, ...]

SESSION_HEADER = "mcp-session-id"
REVISION_HEADER = "mcp-protocol-version"
METHOD_HEADER = "mcp-method"
NAME_HEADER = "mcp-name"
PARAMETER_HEADER_PREFIX = "mcp-param-"
LAST_EVENT_HEADER = "last-event-id"

VALID_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_BASE64_VALUE = re.compile(r"=\?base64\?(.*)\?=", re.DOTALL)
_NAME_KEY_BY_METHOD = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


def build_request_headers(method: str, params: JsonObject) -> dict[str, str]:
    """Gives the headers that repeat a modern request's revision, method and name. A legacy one has none."""
    revision = as_text(revision_of(params))
    if not revision:
        return {}
    texts = {REVISION_HEADER: revision, METHOD_HEADER: method}
    name_key = "taskId" if method.startswith("tasks/") else _NAME_KEY_BY_METHOD.get(method, "")
    if name := as_text(params.get(name_key)):
        texts[NAME_HEADER] = name
    return {header: encode_header_value(text) for header, text in texts.items()}


def build_argument_headers(schema: Json, arguments: Json) -> dict[str, str]:
    """Gives the headers that repeat those arguments which the schema marks with `x-mcp-header`."""
    texts = {
        header: _format_argument(_find_argument(arguments, path))
        for header, path in find_argument_headers(schema)
    }
    return {header: encode_header_value(text) for header, text in texts.items() if text is not None}


def replace_argument_headers(callers_schema: Json, schema: Json, arguments: Json) -> dict[str, str | None]:
    """Gives the headers for a call that is forwarded under another schema. One whose value is None is dropped."""
    dropped = {header: None for side in (callers_schema, schema) for header, _ in find_argument_headers(side)}
    return {**dropped, **build_argument_headers(schema, arguments)}


def find_argument_headers(schema: Json, path: _PropertyNames = ()) -> Iterator[tuple[str, _PropertyNames]]:
    """Yields each header that a schema asks for, with the keys that lead to its argument."""
    for name, property_schema in as_object(as_object(schema).get("properties")).items():
        suffix = as_text(as_object(property_schema).get("x-mcp-header"))
        if VALID_HEADER_NAME.fullmatch(suffix):
            yield PARAMETER_HEADER_PREFIX + suffix.lower(), (*path, name)
        yield from find_argument_headers(property_schema, (*path, name))


def encode_header_value(text: str) -> str:
    """Gives the text as it is if a header can carry it, and otherwise in Base64."""
    if is_valid_header_value(text) and not _BASE64_VALUE.fullmatch(text):
        return text
    return f"=?base64?{b64encode(text.encode(errors='replace')).decode()}?="


def is_valid_header_value(text: str) -> bool:
    """Tells whether a header can carry the text unchanged."""
    return text.isascii() and text.isprintable() and text == text.strip()


def header_matches(header: str | None, value: Json) -> bool:
    """Tells whether a header's text, or its absence, agrees with a value in the body."""
    text = _format_argument(value)
    if header is None or text is None:
        return header is None and text is None
    if encoded := _BASE64_VALUE.fullmatch(header):
        try:
            return b64decode(encoded[1], validate=True).decode() == text
        except ValueError:
            return False
    if header == text:
        return True
    is_number = not isinstance(value, str | bool)
    return is_number and re.sub(r"\.0+$", "", header) == text


def first_mismatch(
    headers: Headers, given: tuple[Json, Json], forwarded: tuple[Json, Json], *, is_listed: bool
) -> str | None:
    """Gives the first argument header that disagrees with a call's body, or None.

    `given` and `forwarded` are each a schema with its arguments: the caller's, and the server's.
    A header may follow either schema. It may be missing only where the caller had no way to know of it.
    """
    allowed_values: dict[str, list[Json]] = {}
    for schema, arguments in (given, forwarded):
        for header, path in find_argument_headers(schema):
            allowed_values.setdefault(header, []).append(_find_argument(arguments, path))
    known_to_caller = dict(find_argument_headers(given[0])) if is_listed else {}
    for header, values in allowed_values.items():
        if header in headers:
            if not any(header_matches(headers[header], value) for value in values):
                return header
        elif header in known_to_caller and not header_matches(None, values[0]):
            return header
    return None


def make_mismatch_reply(header: str) -> RpcReply:
    """Makes the error for a header that disagrees with the body."""
    return make_error_reply(HEADER_MISMATCH, f"The header {header.title()} does not match the body.")


def _find_argument(arguments: Json, path: _PropertyNames) -> Json:
    for key in path:
        arguments = as_object(arguments).get(key)
    return arguments


def _format_argument(value: Json) -> str | None:
    """Gives an argument as a header spells it, or None for one that no header can repeat."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(int(value) if value.is_integer() else float(value))
    return str(value) if isinstance(value, str | int) else None
