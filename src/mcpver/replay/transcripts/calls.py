"""The calls of one server in a set of transcripts. A first reading finds which server that is."""

import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from mcpver.diff.acceptance.limits import sanitize_name
from mcpver.protocol.recorded_call import RecordedCall
from mcpver.replay.runner.run import worked
from mcpver.replay.transcripts.formats import READERS
from mcpver.replay.transcripts.formats.reader import NOT_AN_OBJECT, CallQueue
from mcpver.replay.transcripts.lines import find_transcript_files, read_json_values
from mcpver.replay.transcripts.unread import LineProblems, UnreadLines, looks_like_a_call
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import encode_json
from mcpver.support.phrasing import join_names
from mcpver.support.recent_cache import RecentCache

T = TypeVar("T")

MAX_NAMES = 10_000
_REMEMBERED_IDS = 50_000
_REDACTION = re.compile(rb'[\[<]redacted[\]>: ]|\*redacted\*|"redacted"[,\]}]|"\*{3,}"', re.I)


class ServerHints(Struct, frozen=True):
    """What is known of the server whose calls are wanted."""

    # Its label in the transcripts, where the user has said.
    key: str | None
    names: Collection[str]
    tools: Collection[str]

    def is_named(self, label: str) -> bool:
        return _key(label) in map(_key, [self.key] if self.key else self.names)


class Transcripts:
    """A call that names no server is taken to be the chosen one's."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.label = join_names(list(paths), 3)
        self.problems = LineProblems()
        # By server and name: how many calls, and the name that a proxy forwarded them to.
        self.counts: Counter[tuple[str, str]] = Counter()
        self._forwarded: dict[tuple[str, str], str] = {}
        # So a second reading ends even where the server appends to the file that is read.
        self._sizes = dict.fromkeys(find_transcript_files([Path(path) for path in paths]), 0)

    def survey(self) -> None:
        deque(self._first_reading(), maxlen=0)

    def read_with(self, work: Callable[[Iterator[RecordedCall]], T], known: ServerHints) -> tuple[str, T]:
        """For work that may be thrown away, and so can share the survey. Also gives the server's label."""
        guess = ""

        def of_the_first_server() -> Iterator[RecordedCall]:
            nonlocal guess
            for call in self._first_reading():
                guess = guess or call.server
                if call.server in ("", guess):
                    yield _marked(call)

        result = work(of_the_first_server())
        server = self.server_for(known)
        return server, result if guess in ("", server) else work(self.calls_of(server))

    def server_for(self, known: ServerHints) -> str:
        """After the survey, the label of the server's calls."""
        key, labels = known.key, list(dict.fromkeys(server for server, _ in self.counts if server))
        named = list(filter(known.is_named, labels))
        if key and labels and not named:
            hint = did_you_mean(key, labels) or f"; it has {join_names(labels)}"
            raise McpverError(f"{self.label} has no call of a server {key}{hint}")
        if key in labels or not labels:
            return key or ""
        tools = set(map(sanitize_name, known.tools))
        called: dict[str, list[bool]] = {}
        for label, name in self.counts:
            called.setdefault(label, []).append(sanitize_name(name) in tools)
        # One tool of a common name, such as `search`, does not make another server ours.
        least = 0.5 if len(labels) > 1 else 0
        likely = named or [label for label in labels if sum(called[label]) > least * len(called[label])]
        if len(likely) == 1:
            return likely[0]
        if not likely and any(called.get("", ())):
            return ""
        doubt = (
            "any of which may be this server" if likely else "with neither this server's name nor its tools"
        )
        raise McpverError(
            f"{self.label} has calls of {join_names(likely or labels)}, {doubt}; choose with --server-key"
        )

    def names_of(self, server: str) -> list[tuple[str, str | None]]:
        """Each name that was called, with what a proxy forwarded it to."""
        return [(key[1], self._forwarded.get(key)) for key in self.counts if key[0] in ("", server)]

    def calls_of(self, server: str) -> Iterator[RecordedCall]:
        seen: RecentCache[str, None] = RecentCache(_REMEMBERED_IDS)
        for path, size in self._sizes.items():
            calls = islice(_calls_in(path, seen, LineProblems()), size)
            yield from (_marked(call) for call in calls if call.server in ("", server))

    def _first_reading(self) -> Iterator[RecordedCall]:
        seen: RecentCache[str, None] = RecentCache(_REMEMBERED_IDS)
        for path in self._sizes:
            size = 0
            for call in _calls_in(path, seen, self.problems):
                size += 1
                self.counts[call.server, call.name] += 1
                if call.forwarded:
                    self._forwarded[call.server, call.name] = call.forwarded[0]
                if len(self.counts) > MAX_NAMES:
                    raise McpverError(f"{path} names more than the limit of {MAX_NAMES:,} tools")
                yield call
            self._sizes[path] = size
        if not self.counts:
            hint = "".join(f" ({file}:{line} {cause})" for file, line, cause in self.problems.first[:1])
            raise McpverError(
                f"{self.label} holds no call of an MCP tool{hint}; record some with mcpver proxy --record"
            )


def _marked(call: RecordedCall) -> RecordedCall:
    if not call.obstacle and _REDACTION.search(encode_json(call.arguments, sort=False)):
        call.obstacle = "an argument is redacted"
    return call


def _calls_in(path: Path, seen: RecentCache[str, None], problems: LineProblems) -> Iterator[RecordedCall]:
    unread, has_calls = UnreadLines(path), False
    for call in _read_calls(path, CallQueue(str(path), seen, unread)):
        has_calls = True
        # A client may really have sent such arguments, but then the server refused them.
        if call.obstacle == NOT_AN_OBJECT and worked(call):
            unread.add(call.line, "is a call whose arguments are no JSON object")
        yield call
    unread.report_to(problems, has_calls=has_calls)


def _read_calls(path: Path, calls: CallQueue) -> Iterator[RecordedCall]:
    readers = [reader(calls) for reader in READERS]
    for line, prefix, value in read_json_values(path, calls.unread):
        for member in value if isinstance(value, list) else (value,):
            if isinstance(member, dict) and any(reader.take(member, line, prefix) for reader in readers):
                continue
            # What follows a logger's prefix is part of a log line.
            if not prefix or looks_like_a_call(member):
                calls.unread.add_unknown_value(line, member)
        while call := calls.next_ready():
            yield call
    while call := calls.next_ready(at_end=True):
        yield call


def _key(name: str) -> str:
    """Clients add to a server's name, and respell it."""
    words = re.findall("[a-z0-9]+", name.lower())
    return "-".join(word for word in words if word not in ("mcp", "server", "servers")) or name
