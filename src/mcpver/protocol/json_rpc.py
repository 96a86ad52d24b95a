"""JSON-RPC messages as bytes. Only the envelope is read, unless more is asked for."""

import re
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

import msgspec
from msgspec import UNSET, Raw, Struct

from mcpver.support.json_value import MAX_BYTES, Json, JsonObject, encode_json, parse_json, parse_json_exactly

# 1 and "1" differ.
RequestId: TypeAlias = str | int | float

_EDGE_BYTES = 1024
_ID = rb'"id"\s*:\s*(-?\d{1,30}|"(?:[^"\\]|\\.)*")'
_PLAIN_FIELD = rb'"(?:jsonrpc|method)"\s*:\s*"[^"]*"'
_LEADING_ID = re.compile(rb"\s*\{\s*(?:%s\s*,\s*)*%s" % (_PLAIN_FIELD, _ID))
_TRAILING_ID = re.compile(rb",\s*%s\s*(?:,\s*%s\s*)*\}\s*$" % (_ID, _PLAIN_FIELD))
_LEADING_BODY = re.compile(rb'\s*\{\s*(?:(?:%s|%s)\s*,\s*)*"(?:result|error)"' % (_PLAIN_FIELD, _ID))


class _Envelope(Struct):
    id: Any = UNSET
    method: Any = None
    result: Raw = Raw()
    error: Raw = Raw()


_decode_envelope = msgspec.json.Decoder(_Envelope).decode
_decode_items = msgspec.json.Decoder(list[Raw]).decode
_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode


class Frame(Struct, frozen=True):
    """One JSON-RPC message as bytes, with the fields that it takes to route it."""

    data: bytes
    id: RequestId | None
    # Empty for anything but a request or a notification.
    method: str
    is_reply: bool

    @property
    def is_request(self) -> bool:
        """Whether it awaits a reply."""
        return bool(self.method) and self.id is not None

    def body(self) -> JsonObject:
        """Parses the whole message, and keeps its numbers as they were written."""
        body: JsonObject = parse_json_exactly(self.data)
        return body

    def light_body(self) -> JsonObject:
        """As `body`, but a result's content stays bytes, however large or deep it is."""
        try:
            fields = _decode_fields(self.data)
            result: JsonObject = _decode_fields(fields.pop("result"))
            for key, value in result.items():
                if key == "content":
                    result[key] = _decode_items(value)
                elif key != "structuredContent":
                    result[key] = parse_json_exactly(bytes(value))
        except (msgspec.MsgspecError, KeyError):
            return self.body()
        return {**fields, "result": result}


class UnreadableMessage(Struct, frozen=True):
    """What can be told of a message that is too large, or broken, from its two ends."""

    id: RequestId | None
    is_reply: bool

    @classmethod
    def of(cls, head: bytes, tail: bytes) -> "UnreadableMessage":
        """Looks for the id, and for a result or an error, in the first and last bytes of a message."""
        found = _LEADING_ID.match(head[:_EDGE_BYTES]) or _TRAILING_ID.search(tail[-_EDGE_BYTES:])
        try:
            key = parse_json(found[1]) if found else None
        except ValueError:
            key = None
        return cls(key, bool(_LEADING_BODY.match(head[:_EDGE_BYTES])))


def parse_frames(data: bytes) -> tuple[list[Frame], bool]:
    """Gives the messages in `data`, and whether they are a batch. Raises ValueError if it is not JSON."""
    # The fast decoders take one message or a batch. The last resort also takes odd JSON, such as NaN.
    try:
        return [_parse_frame(data)], False
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        pass
    try:
        return [_parse_frame(bytes(item)) for item in _decode_items(data)], True
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        value = parse_json_exactly(data)
    if isinstance(value, list):
        return [_frame_of_value(encode_json(item, sort=False), item) for item in value], True
    return [_frame_of_value(data, value)], False


def join_messages(messages: list[bytes], *, is_batch: bool) -> bytes:
    """Gives the messages as one batch, or the only message as it is."""
    return b"[%s]" % b",".join(messages) if is_batch else messages[0]


def encode_reply(request_id: RequestId | None, reply: JsonObject) -> bytes:
    """Gives the bytes of the response that carries `reply` to a request."""
    return encode_json({"jsonrpc": "2.0", "id": request_id, **reply}, sort=False)


def read_lines(stream: IO[bytes], *, stop_at_long_line: bool = False) -> Iterator[bytes | UnreadableMessage]:
    """Yields each line, and an `UnreadableMessage` for one past the size limit.

    A long line is skipped without being held in memory. With `stop_at_long_line`, reading ends there.
    """
    while line := stream.readline(MAX_BYTES + 1):
        if len(line) <= MAX_BYTES:
            yield line
            continue
        head, tail = line[:_EDGE_BYTES], line[-_EDGE_BYTES:]
        if stop_at_long_line:
            yield UnreadableMessage.of(head, tail)
            return
        while not tail.endswith(b"\n") and (line := stream.readline(2**20)):
            tail = (tail + line)[-_EDGE_BYTES:]
        yield UnreadableMessage.of(head, tail)


def _parse_frame(data: bytes) -> Frame:
    envelope = _decode_envelope(data)
    return _make_frame(data, envelope.id, envelope.method, len(envelope.result) + len(envelope.error) > 0)


def _frame_of_value(data: bytes, value: Json) -> Frame:
    fields = value if isinstance(value, dict) else {}
    return _make_frame(data, fields.get("id"), fields.get("method"), "result" in fields or "error" in fields)


def _make_frame(data: bytes, request_id: object, method: object, has_outcome: bool) -> Frame:
    method = method if isinstance(method, str) else ""
    return Frame(
        data, request_id if isinstance(request_id, RequestId) else None, method, has_outcome and not method
    )
