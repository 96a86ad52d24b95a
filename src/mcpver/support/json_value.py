"""JSON values as JSON defines them: `true` is not `1`, `1e2` is `100`, key order means nothing."""

import gc
import json
import re
from collections.abc import Callable
from typing import Any, TypeAlias

import msgspec

from mcpver.support.merge_conflicts import refuse_merge_conflict

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]
_Decode: TypeAlias = Callable[[bytes | str], Json]

MAX_BYTES = 64 * 1024 * 1024
MAX_NESTING = 200
_SHORT = 8_192
# Python refuses to convert a longer integer.
_MAX_DIGITS = 4_300
_MINUS_ZERO = re.compile(rb"-0(?=[\s,\]}]|\Z)")
# Controls, invisible marks and lone surrogates. `isprintable` would make a file depend on Python's version.
_UNSEEN = (
    r"[\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u206f"
    r"\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff\U000e0000-\U000e0fff]"
)
TOO_LARGE = f"more than the limit of {MAX_BYTES // 2**20} MiB"


class _Spelled(float):
    """A number that a double would change, such as 0.10000000000000000001, with the way it was written."""

    text: str


def _as_written(text: str) -> float:
    number = _Spelled(text)
    number.text = text
    return number


def _spelling(value: object) -> msgspec.Raw:
    if not isinstance(value, _Spelled):
        raise TypeError(f"{type(value).__name__} is no JSON value")
    return msgspec.Raw(value.text)


_decode_exactly = msgspec.json.Decoder(float_hook=_as_written).decode
_decode_start = json.JSONDecoder().raw_decode
_encode_sorted = msgspec.json.Encoder(order="sorted", enc_hook=_spelling).encode
_encode_unsorted = msgspec.json.Encoder(enc_hook=_spelling).encode


class TooDeepError(ValueError):
    def __init__(self) -> None:
        super().__init__(f"JSON nested deeper than the limit of {MAX_NESTING} levels")


def parse_json(data: bytes | str) -> Json:
    """Decode JSON, or raise ValueError."""
    value = _decoded(data, msgspec.json.decode)
    if len(data) < _SHORT and _openings(data) <= MAX_NESTING:
        return value
    level = [value]
    for _ in range(MAX_NESTING + 1):
        # The members of every list and object on this level, gathered at C speed.
        level = gc.get_referents(*level)
        if not level:
            return value
    raise TooDeepError


def parse_json_at(text: str, start: int) -> tuple[Json, int]:
    """The value that begins there, and where it ends. Other text may follow."""
    try:
        end = _decode_start(text, start)[1]
    except RecursionError:
        raise TooDeepError from None
    return parse_json(text[start:end]), end


def _openings(data: bytes | str) -> int:
    return data.count("{") + data.count("[") if isinstance(data, str) else data.count(b"{") + data.count(b"[")


def parse_json_exactly(data: bytes) -> Json:
    """As `parse`, for what is to be passed on: `encode` gives each number back as it was written."""
    # The fast parser reads -0 as 0.
    decode = _decode_exactly_slowly if _MINUS_ZERO.search(data) else _decode_exactly
    return _decoded(data, decode, _decode_exactly_slowly)


def _decode_exactly_slowly(data: bytes | str) -> Json:
    return json.loads(data, parse_float=_as_written, parse_constant=_as_written, parse_int=_exact_integer)


def _exact_integer(text: str) -> int | float:
    return _as_written(text) if text == "-0" or len(text) > _MAX_DIGITS else int(text)


def _decoded(data: bytes | str, decode: _Decode, decode_leniently: _Decode = json.loads) -> Json:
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
    """Compact JSON with sorted keys. Equal bytes prove equal values."""
    try:
        return _encode_sorted(value) if sort else _encode_unsorted(value)
    except UnicodeError:
        return _encode_escaped(value, sort)


def _encode_escaped(value: Json, sort: bool) -> bytes:
    """For a value with a lone surrogate, which only the standard encoder can write. Numbers stay as written."""
    if isinstance(value, _Spelled | msgspec.Raw):
        return _encode_unsorted(value)
    if isinstance(value, list | tuple):
        return b"[%s]" % b",".join([_encode_escaped(item, sort) for item in value])
    if not isinstance(value, dict):
        return json.dumps(value).encode()
    keys = sorted(value) if sort else value
    members = [json.dumps(str(key)).encode() + b":" + _encode_escaped(value[key], sort) for key in keys]
    return b"{%s}" % b",".join(members)


def encode_json_file(value: Json) -> bytes:
    """JSON as mcpver stores it, so that it diffs well, and is safe to print."""
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    text = re.sub(_UNSEEN, lambda unseen: json.dumps(unseen[0])[1:-1], text)
    return re.sub(r"##(?=(?:vso|teamcity)?\[)", r"#\\u0023", text).encode()


def sort_keys(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: sort_keys(value[key]) for key in sorted(value)}
    return [sort_keys(item) for item in value] if isinstance(value, list | tuple) else value


def normalise_numbers(value: Json) -> Json:
    """The same value with whole floats written as integers."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, list):
        return [normalise_numbers(item) for item in value]
    if isinstance(value, dict):
        return {key: normalise_numbers(item) for key, item in value.items()}
    return value


def same_json(left: Json, right: Json) -> bool:
    return encode_json(left) == encode_json(right) or (
        left == right and encode_json(normalise_numbers(left)) == encode_json(normalise_numbers(right))
    )


def is_empty(value: Json) -> bool:
    """Null, "", [] and {} say nothing; false and 0 do."""
    return value is None or value in ("", [], {})


def as_object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Json) -> int:
    """Zero for whatever is not a number that a double holds exactly."""
    return int(value) if isinstance(value, int | float) and 0 < value < 2**53 else 0


def pointer_step(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


def pointer_keys(pointer: str) -> tuple[str, ...]:
    return tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
