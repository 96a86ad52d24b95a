"""Tells the lines of a transcript that could not be read from those that just hold no call."""

import re
from pathlib import Path

from mcpver.replay.result import LineProblem
from mcpver.support.json_value import Json, as_object, encode_json

UNKNOWN_SHAPE = "is no call in any known format"
ARGUMENT_KEYS = frozenset({"arguments", "args", "input", "params", "parameters", "tool_input", "toolInput"})
_NAME_KEYS = frozenset({"name", "tool", "tool_name", "toolName"})
# The keys under which other formats keep a call.
_HOLDERS = (
    "function",
    "functionCall",
    "call",
    "tool_call",
    "tool_calls",
    "item",
    "payload",
    "data",
    "request",
)
_LOG_ENTRY_KEYS = frozenset({"level", "levelname", "severity", "msg", "message", "log", "event"})
# Also where the message is itself a string inside JSON.
_CALL_REQUEST = re.compile(rb'method\\?": ?\\?"tools/call\\?"')
_MOST_PROBLEMS = 20


class LineProblems:
    """The lines that could not be read. The first few are kept, and the rest counted."""

    def __init__(self) -> None:
        self.count = 0
        self.first: list[LineProblem] = []

    def add(self, file: str, line: int, cause: str) -> None:
        """Counts one line."""
        self.count += 1
        if len(self.first) < _MOST_PROBLEMS:
            self.first.append(LineProblem(file, line, cause))

    def extend(self, other: "LineProblems") -> None:
        """Adds the lines of another collection, in order of file and line."""
        self.count += other.count
        self.first = sorted([*self.first, *other.first])[:_MOST_PROBLEMS]


class UnreadLines:
    """Collects the unread lines of one file.

    A damaged line, or one that looks like a call, always counts. Any other foreign line is to be expected
    in a log, so it counts only if the file turns out to be a list of calls.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._certain, self._foreign = LineProblems(), LineProblems()
        self.is_a_log = ".log" in path.suffixes

    def add(self, line: int, cause: str) -> None:
        """Notes a line that certainly should have been read."""
        self._certain.add(str(self._path), line, cause)

    def add_foreign(self, line: int, cause: str) -> None:
        """Notes a line that is a problem only if the file is not a log."""
        self._foreign.add(str(self._path), line, cause)

    def add_unknown_value(self, line: int, value: Json) -> None:
        """Judge a JSON value that no reader took."""
        if looks_like_a_call(value):
            self.add(line, UNKNOWN_SHAPE)
        elif _LOG_ENTRY_KEYS.isdisjoint(as_object(value)):
            self.add_foreign(line, UNKNOWN_SHAPE)

    def report_to(self, problems: LineProblems, *, has_calls: bool) -> None:
        """Adds the lines that count to `problems`, once the whole file has been read."""
        problems.extend(self._certain)
        # Clients keep indexes and settings in the folder of their transcripts.
        is_a_side_file = self._path.suffix == ".json" and not has_calls
        if not (self.is_a_log or is_a_side_file):
            problems.extend(self._foreign)


def looks_like_a_call(value: Json) -> bool:
    """Whether a value holds a tool's name with arguments, in whatever format."""
    return _has_name_and_arguments(value) or bool(_CALL_REQUEST.search(encode_json(value, sort=False)))


def _has_name_and_arguments(value: Json) -> bool:
    if isinstance(value, list):
        return any(map(_has_name_and_arguments, value))
    if not isinstance(value, dict):
        return False
    if not (_NAME_KEYS.isdisjoint(value) or ARGUMENT_KEYS.isdisjoint(value)):
        return True
    return any(_has_name_and_arguments(value[key]) for key in _HOLDERS if key in value)
