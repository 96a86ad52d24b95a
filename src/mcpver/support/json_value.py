"""JSON values as JSON defines them: `true` is not `1`, `1e2` is `100`, key order means nothing."""

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeAlias, TypeGuard

import msgspec

from mcpver.support.ci_commands import INLINE_COMMAND
from mcpver.support.merge_conflicts import refuse_merge_conflict

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]
_Decode: TypeAlias = Callable[[bytes | str], Json]

MAX_BYTES = 64 * 1024 * 1024
MAX_NESTING = 200
_BRACES_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_OTHER_BYTES = bytes(byte for byte in range(256) if byte not in b'[]{}"')
# Python refuses to convert a longer integer.
_MAX_DIGITS = 4_300
_MINUS_ZERO = re.compile(rb"-0(?=[\s,\]}]|\Z)")
# Controls, invisible marks and lone surrogates. `isprintable` would make a file depend on Python's version.
_UNSEEN = (
    r"[\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u206f"
    r"\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff\U000e0000-\U000e0fff]"
)
TOO_LARGE = f"more than the limit of {MAX_BYTES // 2**20} MiB"


class _ExactNumber(float):
    """A number that a double would change, such as 0.10000000000000000001, with the way it was written."""

    text: str


def _read_fraction(text: str) -> float:
    """Gives a plain float if that is written back in the same way, as most are. It is much faster to encode."""
    number = float(text)
    return number if "e" not in text and repr(number) == text else _read_exact_number(text)


def _read_exact_number(text: str) -> float:
    number = _ExactNumber(text)
    number.text = text
    return number


def _write_exact_number(value: object) -> msgspec.Raw:
    if not isinstance(value, _ExactNumber):
        raise TypeError(f"{type(value).__name__} is no JSON value")
    return msgspec.Raw(value.text)


_decode_exactly = msgspec.json.Decoder(float_hook=_read_fraction).decode
_decode_start = json.JSONDecoder().raw_decode
_encode_sorted = msgspec.json.Encoder(order="sorted", enc_hook=_write_exact_number).encode
_encode_unsorted = msgspec.json.Encoder(enc_hook=_write_exact_number).encode


class TooDeepError(ValueError):
    """A document is nested beyond the limit."""

    def __init__(self) -> None:
        super().__init__(f"JSON nested deeper than the limit of {MAX_NESTING} levels")


def parse_json(data: bytes | str) -> Json:
    """Decodes JSON. Raises ValueError if it is not JSON, or is nested beyond the limit."""
    value = _decode(data, msgspec.json.decode)
    if _count_openings(data) > MAX_NESTING:
        _refuse_deep_nesting(value)
    return value


def _refuse_deep_nesting(value: Json) -> None:
    """Reduces the value to its brackets, and strips the innermost pairs once for each level that is allowed."""
    try:
        text = encode_json(value, sort=False)
    except RecursionError:
        raise TooDeepError from None
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_BRACES_AS_BRACKETS, _OTHER_BYTES)
    # What stands between two quotes is inside a string. Most strings have no bracket, and go in one step.
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    for _ in range(MAX_NESTING):
        brackets = brackets.replace(b"[]", b"")
    if brackets:
        raise TooDeepError


def parse_json_at(text: str, start: int) -> tuple[Json, int]:
    """Decodes the value that begins at `start`, and gives it with the offset of its end. Other text may follow."""
    try:
        end = _decode_start(text, start)[1]
    except RecursionError:
        raise TooDeepError from None
    return parse_json(text[start:end]), end


def _count_openings(data: bytes | str) -> int:
    return data.count("{") + data.count("[") if isinstance(data, str) else data.count(b"{") + data.count(b"[")


def parse_json_exactly(data: bytes) -> Json:
    """Decodes JSON that will be passed on, so that `encode_json` gives each number back as it was written."""
    # The fast parser reads -0 as 0.
    decode = _decode_exactly_slowly if _MINUS_ZERO.search(data) else _decode_exactly
    return _decode(data, decode, _decode_exactly_slowly)


def _decode_exactly_slowly(data: bytes | str) -> Json:
    return json.loads(
        data, parse_float=_read_exact_number, parse_constant=_read_exact_number, parse_int=_exact_integer
    )


def _exact_integer(text: str) -> int | float:
    return _read_exact_number(text) if text == "-0" or len(text) > _MAX_DIGITS else int(text)


def _decode(data: bytes | str, decode: _Decode, decode_leniently: _Decode = json.loads) -> Json:
    try:
        try:
            return decode(data)
        except (msgspec.MsgspecError, UnicodeError):
            # Real servers send lone surrogates and NaN, which only the standard parser takes.
            return decode_leniently(data)
    except json.JSONDecodeError as error:
        refuse_merge_conflict(error.doc)
        raise
    except RecursionError:
        raise TooDeepError from None


def encode_json(value: Json, *, sort: bool = True) -> bytes:
    """Encodes a value as compact JSON, by default with sorted keys. Equal bytes prove equal values."""
    try:
        return _encode_sorted(value) if sort else _encode_unsorted(value)
    except UnicodeError:
        return _encode_escaped(value, sort)


def _encode_escaped(value: Json, sort: bool) -> bytes:
    """For a value with a lone surrogate, which only the standard encoder can write. Numbers stay as written."""
    if isinstance(value, _ExactNumber | msgspec.Raw):
        return _encode_unsorted(value)
    if isinstance(value, list | tuple):
        return b"[%s]" % b",".join([_encode_escaped(item, sort) for item in value])
    if not isinstance(value, dict):
        return json.dumps(value).encode()
    keys = sorted(value) if sort else value
    members = [json.dumps(str(key)).encode() + b":" + _encode_escaped(value[key], sort) for key in keys]
    return b"{%s}" % b",".join(members)


def encode_json_file(value: Json) -> bytes:
    """Encodes a value as mcpver stores it: indented, so that it diffs well, and safe to print."""
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    text = re.sub(_UNSEEN, lambda unseen: json.dumps(unseen[0])[1:-1], text)
    return re.sub(INLINE_COMMAND, r"#\\u0023", text).encode()


def sort_keys(value: Json) -> Json:
    """Copies a value with the keys of every object in order."""
    if isinstance(value, dict):
        return {key: sort_keys(value[key]) for key in sorted(value)}
    return [sort_keys(item) for item in value] if isinstance(value, list | tuple) else value


def normalise_numbers(value: Json) -> Json:
    """Copies a value with whole floats written as integers, and 1.50 as 1.5."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, _ExactNumber) and math.isfinite(value):
        return float(value) if Decimal(value.text) == Decimal(repr(float(value))) else value
    if isinstance(value, list):
        return [normalise_numbers(item) for item in value]
    if isinstance(value, dict):
        return {key: normalise_numbers(item) for key, item in value.items()}
    return value


def same_json(left: Json, right: Json) -> bool:
    """Whether two values are equal as JSON: `1` equals `1.0`, but not `true`."""
    return encode_json(left) == encode_json(right) or (
        left == right and encode_json(normalise_numbers(left)) == encode_json(normalise_numbers(right))
    )


def is_empty(value: Json) -> bool:
    """Whether a value says nothing: null, "", [] or {}. False and 0 do say something."""
    return value is None or value in ("", [], {})


def is_number(value: object) -> TypeGuard[int | float]:
    """Tells whether a value is a JSON number. Python also counts true and false as integers."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def as_object(value: Json) -> JsonObject:
    """The value if it is an object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def as_list(value: Json) -> list[Json]:
    """The value if it is a list, or else an empty one."""
    return value if isinstance(value, list) else []


def as_text(value: Json) -> str:
    """The value if it is a string, or else an empty one."""
    return value if isinstance(value, str) else ""


def as_count(value: Json) -> int:
    """The value if it is a positive number that a double holds exactly, or else zero."""
    return int(value) if isinstance(value, int | float) and 0 < value < 2**53 else 0


def pointer_step(key: str) -> str:
    """Escapes a key for use in a JSON Pointer."""
    return key.replace("~", "~0").replace("/", "~1")


def pointer_keys(pointer: str) -> tuple[str, ...]:
    """Splits a JSON Pointer into its keys."""
    return tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
