"""Splits a stream of server-sent events, keeping each event's bytes."""

import re

from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE

# Two line ends in a row, less the start of the first. A CR at the very end may be half of a CRLF, which is harmless.
_BLANK_LINE = re.compile(rb"\n\r\n?|\n\n|\r\r\n?")
_ONLY_COMMENTS = re.compile(rb"(?::[^\r\n]*+(?:\r\n?|\n))++")
_BOM = b"\xef\xbb\xbf"


class Event:
    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self._lines = raw.removeprefix(_BOM).splitlines()

    def fields(self) -> dict[bytes, bytes]:
        values: dict[bytes, list[bytes]] = {}
        for line in self._lines:
            name, _, value = line.partition(b":")
            values.setdefault(name, []).append(value.removeprefix(b" "))
        return {name: b"\n".join(parts) if name == b"data" else parts[-1] for name, parts in values.items()}

    def with_data(self, data: bytes) -> bytes:
        others = (line for line in self._lines if line and line != b"data" and not line.startswith(b"data:"))
        return event_of(data, b"".join(line + b"\n" for line in others))


def event_of(data: bytes, head: bytes = b"event: message\n") -> bytes:
    # Looking for a line end is many times faster than splitting.
    if data and b"\n" not in data and b"\r" not in data:
        return b"".join([head, b"data: ", data, b"\n\n"])
    return b"".join([head, *(b"data: %s\n" % line for line in data.splitlines()), b"\n"])


def _find_blank_line(held: bytearray, start: int) -> int:
    """Gives the offset of the first blank line. The pattern is slow on megabytes, and `find` is fast."""
    if (line_end := _find_first(held, (b"\n", b"\r"), start)) == len(held):
        return line_end
    return _find_first(held, (b"\n\n", b"\n\r", b"\r\r"), line_end)


def _find_first(held: bytearray, needles: tuple[bytes, ...], start: int) -> int:
    return min((found for needle in needles if (found := held.find(needle, start)) >= 0), default=len(held))


class EventSplitter:
    def __init__(self) -> None:
        self._held = bytearray()

    def feed(self, chunk: bytes) -> list[Event]:
        """The events that this chunk completes."""
        held, events, start = self._held, [], 0
        searched = max(len(held) - 1, 0)
        held += chunk
        for blank in _BLANK_LINE.finditer(held, _find_blank_line(held, searched)):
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
