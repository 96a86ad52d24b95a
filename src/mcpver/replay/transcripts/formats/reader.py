"""What the readers share: calls leave in the order in which they were made, each once it has its reply."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable

from mcpver.protocol.recorded_call import RecordedCall
from mcpver.replay.transcripts.unread import UnreadLines
from mcpver.support.json_value import Json, JsonObject, as_object, parse_json
from mcpver.support.recent_cache import RecentCache

INTERACTIVE = "it needed a person or a model"
NEVER_RAN = "it never reached the server"
NOT_AN_OBJECT = "its arguments are not an object"
_BLOCKS = ("text", "image", "audio", "resource", "resource_link")
_OF_A_BLOCK = frozenset({"text", "data", "source", "resource", "uri"})
# A call that is still unanswered after this many later ones is given up.
_MOST_WAITING = 1_000


class CallQueue:
    """Those of one file."""

    def __init__(self, file: str, seen: RecentCache[str, None], unread: UnreadLines) -> None:
        self._file, self._seen = file, seen
        self.unread = unread
        self._queue: deque[tuple[Hashable, RecordedCall]] = deque()
        self.open: dict[Hashable, RecordedCall] = {}

    def is_new(self, unique_id: str) -> bool:
        """A resumed conversation, or a stream of events, repeats calls, also across files."""
        is_new = not unique_id or unique_id not in self._seen
        self._seen.store(unique_id, None)
        return is_new

    def add(self, call: RecordedCall, awaits: Hashable = None) -> None:
        """With `awaits`, it is held until that key leaves `open`."""
        call.file = self._file
        self._queue.append((awaits, call))
        if awaits is not None:
            self.open[awaits] = call

    def next_ready(self, *, at_end: bool = False) -> RecordedCall | None:
        if not self._queue:
            return None
        key, call = self._queue[0]
        if self.open.get(key) is call:
            if not at_end and len(self._queue) <= _MOST_WAITING:
                return None
            del self.open[key]
        return self._queue.popleft()[1]


class TranscriptReader(ABC):
    # Its format has many kinds of line that hold no call, so it is asked last.
    takes_leftovers = False

    def __init__(self, calls: CallQueue) -> None:
        self.calls = calls

    @abstractmethod
    def take(self, value: JsonObject, line: int, prefix: str) -> bool:
        """Adds the calls in a value. False where it is not of this format."""


def build_call(name: str, arguments: Json, line: int) -> RecordedCall:
    """The arguments may be an object, the text of one, or nothing."""
    if isinstance(arguments, str):
        try:
            arguments = parse_json(arguments or "{}")
        except ValueError:
            arguments = False
    obstacle = "" if isinstance(arguments, dict | None) else NOT_AN_OBJECT
    return RecordedCall(name=name, arguments=as_object(arguments), line=line, obstacle=obstacle)


def qualified(name: str) -> tuple[str, str]:
    """The server and the tool of mcp__SERVER__TOOL. Any other name has no server."""
    server, found, tool = name[len("mcp__") :].partition("__")
    return (server, tool) if found and name.startswith("mcp__") else ("", name)


def is_tool_result(value: Json) -> bool:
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
    first = as_object(value[0]) if isinstance(value, list) and value else {}
    return first.get("type") in _BLOCKS and not _OF_A_BLOCK.isdisjoint(first)


def set_result(call: RecordedCall, result: Json, *, is_error: bool = False) -> None:
    """From a whole result, its blocks, or only what it said."""
    if is_tool_result(result):
        if "structured_content" in result or "is_error" in result:
            # As the Python SDK's models dump it.
            own = {"structuredContent": result.get("structured_content"), "isError": result.get("is_error")}
            result = own | result
        call.reply = {"result": result | {"isError": True} if is_error else result}
        return
    if are_content_blocks(result):
        fields = {"content": result}
    elif isinstance(result, str):
        fields = {"content": [{"type": "text", "text": result}]}
    else:
        fields = {"structuredContent": result}
    call.reply, call.is_rendered = {"result": {**fields, "isError": is_error}}, True
