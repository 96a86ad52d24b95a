"""The base class of the transcript readers, and the helpers that they share."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable

from mcpver.replay.recorded_call import NOT_AN_OBJECT, RecordedCall
from mcpver.replay.transcripts.unread import UnreadLines
from mcpver.support.json_value import Json, JsonObject, as_object, parse_json
from mcpver.support.recent_cache import RecentCache

_BLOCK_TYPES = ("text", "image", "audio", "resource", "resource_link")
_BLOCK_KEYS = frozenset({"text", "data", "source", "resource", "uri"})
# A call that is still unanswered after this many later ones lets them go first.
_MOST_HELD_BACK = 1_000
# Of more such calls than this, the oldest is given up.
_MOST_OVERTAKEN = 1_000


class CallQueue:
    """Holds the calls of one file until each has its reply, and releases them in the order they were made."""

    def __init__(self, file: str, seen: RecentCache[str, None], unread: UnreadLines) -> None:
        self._file, self._seen = file, seen
        self.unread = unread
        self._queue: deque[tuple[Hashable, RecordedCall]] = deque()
        self.open: dict[Hashable, RecordedCall] = {}
        # The open calls that have left the queue, oldest first.
        self._overtaken: dict[Hashable, RecordedCall] = {}

    def is_new(self, unique_id: str) -> bool:
        """Whether this is the first call with that id.

        A resumed conversation, or a stream of events, repeats calls, also across files.
        """
        is_new = not unique_id or unique_id not in self._seen
        self._seen.store(unique_id, None)
        return is_new

    def add(self, call: RecordedCall, awaits: Hashable = None) -> None:
        """Queues a call. With `awaits`, it is held until that key is closed."""
        call.file = self._file
        self._queue.append((awaits, call))
        if awaits is not None:
            self.close(awaits)
            self.open[awaits] = call

    def close(self, key: Hashable) -> RecordedCall | None:
        """Stops waiting for the reply to a call, and returns that call."""
        if overtaken := self._overtaken.pop(key, None):
            self._queue.appendleft((key, overtaken))
        return self.open.pop(key, None)

    def next_ready(self, *, at_end: bool = False) -> RecordedCall | None:
        """Removes and returns the oldest call that need not wait any longer."""
        while self._queue or self._overtaken:
            if len(self._overtaken) > (0 if at_end else _MOST_OVERTAKEN):
                self.close(next(iter(self._overtaken)))
            if not self._queue:
                break
            key, call = self._queue[0]
            if self.open.get(key) is not call:
                return self._queue.popleft()[1]
            if not at_end and len(self._queue) <= _MOST_HELD_BACK:
                break
            self._overtaken[key] = self._queue.popleft()[1]
        return None


class TranscriptReader(ABC):
    """Reads the calls of one transcript format."""

    # Its format has many kinds of line that hold no call, so it is asked last.
    takes_leftovers = False

    def __init__(self, calls: CallQueue) -> None:
        self.calls = calls

    @abstractmethod
    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        """Adds the calls in a value. False where it is not of this format."""


def build_call(name: str, arguments: Json, line: int) -> RecordedCall:
    """Builds a call from its arguments, which may be an object, the JSON text of one, or absent."""
    if isinstance(arguments, str):
        try:
            arguments = parse_json(arguments or "{}")
        except ValueError:
            arguments = False
    call = RecordedCall(name=name, arguments=as_object(arguments), line=line)
    if not isinstance(arguments, dict | None):
        call.has_lost_arguments, call.obstacle = True, NOT_AN_OBJECT
    return call


def mark_as_sent(call: RecordedCall) -> None:
    """Lets a call be made again, now that the log shows that the client sent it."""
    call.obstacle = NOT_AN_OBJECT if call.has_lost_arguments else ""


def is_tool_result(value: Json) -> bool:
    """Whether a value is a whole tools/call result, and not only what the tool said."""
    if not isinstance(value, dict):
        return False
    content = value.get("content")
    return (
        are_content_blocks(content)
        or "structuredContent" in value
        or "structured_content" in value
        or (content in (None, []) and ("isError" in value or value.keys() == {"content"}))
    )


def are_content_blocks(value: Json) -> bool:
    """Whether a value is a list of MCP content blocks."""
    first = as_object(value[0]) if isinstance(value, list) and value else {}
    return first.get("type") in _BLOCK_TYPES and not _BLOCK_KEYS.isdisjoint(first)


def set_result(call: RecordedCall, result: Json, *, is_error: bool = False) -> None:
    """Stores the result of a call, given as a whole result, as content blocks, or as a bare value."""
    if is_tool_result(result):
        if "structured_content" in result or "is_error" in result:
            # As the Python SDK's models dump it.
            camel_case = {
                "structuredContent": result.get("structured_content"),
                "isError": result.get("is_error"),
            }
            result = camel_case | result
        call.reply = {"result": result | {"isError": True} if is_error else result}
        return
    if are_content_blocks(result):
        fields = {"content": result}
    elif isinstance(result, str):
        fields = {"content": [{"type": "text", "text": result}]}
    else:
        fields = {"structuredContent": result}
    call.reply, call.is_rendered = {"result": {**fields, "isError": is_error}}, True


def set_joined_text(call: RecordedCall, text: str, *, separator: str) -> None:
    """Stores the result of a call that worked, whose text blocks a client joined with `separator`."""
    if text:
        set_result(call, text)
        call.text_separator = separator
    else:
        # The result may have had only parts that the client does not keep.
        call.succeeded = True
