"""Loads the files that mcpver stores. Each has a format number, and a newer one is refused."""

from typing import TypeVar

import msgspec

from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, as_object, parse_json

T = TypeVar("T")


def why_too_new(found: Json, newest: int) -> str | None:
    """Explains that a format number is beyond this version of mcpver. None if it is not."""
    if isinstance(found, int) and found > newest:
        return f"format {found}, and this mcpver reads up to {newest}; upgrade mcpver"
    return None


def refuse_newer_format(label: str, found: Json, newest: int) -> None:
    """Raises McpverError if the thing that `label` names was written by a later mcpver."""
    if reason := why_too_new(found, newest):
        raise McpverError(f"{label} has {reason}")


def load_stored(data: bytes, record_type: type[T], *, label: str, noun: str, newest: int, remedy: str) -> T:
    """Decodes a stored JSON file. In errors, `label` names the file, and `noun` what it should hold."""
    try:
        document = as_object(parse_json(data))
    except ValueError as error:
        raise McpverError(f"{label} is not JSON ({error}); {remedy}") from None
    refuse_newer_format(label, document.get("format"), newest)
    return convert_stored(document, record_type, label=label, noun=noun, remedy=remedy)


def convert_stored(document: Json, record_type: type[T], *, label: str, noun: str, remedy: str) -> T:
    """Checks a decoded document against its record type."""
    try:
        return msgspec.convert(document, record_type)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise McpverError(f"{label} is damaged, or is no {noun} ({error}); {remedy}") from None
