"""Finds the messages that a server might read differently than the proxy does.

The proxy forwards a message's own bytes. Parsers disagree on which of two equal keys counts, and some
ignore a key's case. So where names are hidden, only a message with one possible reading may pass.
"""

import json

from mcpver.rewrite.rewriter import METHODS
from mcpver.support.json_value import Json, JsonObject, as_object
from mcpver.support.phrasing import show_value


class AmbiguousError(Exception):
    """A message can be read in more than one way. The text is for the client."""


def check_unambiguous(data: bytes) -> None:
    """Raises AmbiguousError unless every server finds the same methods, names and arguments in `data`."""
    try:
        value = _decode(data.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        raise AmbiguousError("the message is not UTF-8, or is nested too deep") from None
    for message in value if isinstance(value, list) else [value]:
        _check_message(as_object(message))


def _check_message(message: JsonObject) -> None:
    _check_spelling(message, "id", "method", "params")
    if "method" not in message:
        return
    method = message["method"]
    if not isinstance(method, str) or _BY_LOOSE_SPELLING.get(_loosen(method), method) != method:
        raise AmbiguousError(f"{show_value(method)} is no method")
    # The reply to it could not be matched, and so would not be filtered.
    if not isinstance(message.get("id", ""), str | float):
        raise AmbiguousError("the id of a request is a string or a number")
    if method not in METHODS:
        return
    params = as_object(message.get("params"))
    _check_spelling(params, "name", "arguments", "ref", "argument", "context")
    if method == "completion/complete":
        _check_spelling(as_object(params.get("ref")), "type", "name")
        _check_spelling(as_object(params.get("argument")), "name")
        _check_spelling(as_object(params.get("context")), "arguments")


def _check_spelling(fields: JsonObject, *names: str) -> None:
    for key in fields:
        if key not in names and (name := _loosen(key)) in names:
            raise AmbiguousError(f"the key {show_value(key)} must be written as {show_value(name)}")


def _loosen(text: str) -> str:
    """Normalises a key as lenient servers do: Go and .NET ignore case, Go also `-` and `_`, and C ends at NUL."""
    return text.partition("\0")[0].upper().casefold().replace("_", "").replace("-", "")


def _object_without_duplicates(pairs: list[tuple[str, Json]]) -> JsonObject:
    fields: JsonObject = {}
    for key, value in pairs:
        if key in fields:
            raise AmbiguousError(f"the key {show_value(key)} occurs twice in one object")
        fields[key] = value
    return fields


_BY_LOOSE_SPELLING = {_loosen(method): method for method in METHODS}
# Numbers are not looked at, and `int` would refuse a very long one.
_decode = json.JSONDecoder(object_pairs_hook=_object_without_duplicates, parse_int=float).decode
