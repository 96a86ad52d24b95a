"""Splits a stream of server-sent events, keeping each event's bytes."""

import re

from msgspec import Struct

from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE

# Two line ends in a row, less the start of the first. A CR at the very end may be half of a CRLF, which is harmless.
_BLANK_LINE = re.compile(rb"\n\r\n?|\n\n|\r\r\n?")
_ONLY_COMMENTS = re.compile(rb"(?::[^\r\n]*+(?:\r\n?|\n))++")
_BOM = b"\xef\xbb\xbf"


class Event(Struct, frozen=True):
    raw: bytes

    def fields(self) -> dict[bytes, bytes]:
        values: dict[bytes, list[bytes]] = {}
        for line in self._lines():
            name, _, value = line.partition(b":")
            values.setdefault(name, []).append(value.removeprefix(b" "))
        return {name: b"\n".join(parts) if name == b"data" else parts[-1] for name, parts in values.items()}

    def with_data(self, data: bytes) -> bytes:
        others = (line for line in self._lines() if line and line.partition(b":")[0] != b"data")
        return event_of(data, b"".join(line + b"\n" for line in others))

    def _lines(self) -> list[bytes]:
        return self.raw.removeprefix(_BOM).splitlines()


def event_of(data: bytes, head: bytes = b"event: message\n") -> bytes:
    return b"".join([head, *(b"data: %s\n" % line for line in data.splitlines()), b"\n"])


class EventSplitter:
    def __init__(self) -> None:
        self._held = bytearray()

    def feed(self, chunk: bytes) -> list[Event]:
        """The events that this chunk completes."""
        held, events, start = self._held, [], 0
        searched = max(len(held) - 1, 0)
        held += chunk
        # The pattern is slow on megabytes, and a line end is found at once.
        ends = [found for end in (b"\n", b"\r") if (found := held.find(end, searched)) >= 0]
        for blank in _BLANK_LINE.finditer(held, min(ends, default=len(held))):
            events.append(Event(bytes(held[start : blank.end()])))
            start = blank.end()
        if events:
            self._held = held[start:]
        elif held.endswith(b"\n") and _ONLY_COMMENTS.fullmatch(held):
            # A comment that keeps the connection alive needs no blank line after it.
            events.append(Event(bytes(held)))
            self._held = bytearray()
        if len(self._held) > MAX_BYTES:
            raise McpverError(f"the server sent an event of {TOO_LARGE}")
        return events
