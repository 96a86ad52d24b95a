"""The calls of one server in a set of transcripts. A first reading finds which server that is."""

import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from mcpver.clients.tool_names import sanitize_name
from mcpver.replay.recorded_call import NOT_AN_OBJECT, RecordedCall, has_worked
from mcpver.replay.transcripts.files import find_transcript_files
from mcpver.replay.transcripts.formats import READERS
from mcpver.replay.transcripts.formats.reader import CallQueue
from mcpver.replay.transcripts.joined_names import (
    NameSplit,
    UnknownNameJudge,
    list_splits,
    respell,
    split_joined_names,
)
from mcpver.replay.transcripts.lines import read_json_values
from mcpver.replay.transcripts.unread import LineProblems, UnreadLines, looks_like_a_call
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import encode_json
from mcpver.support.phrasing import join_names
from mcpver.support.recent_cache import RecentCache

T = TypeVar("T")

MAX_NAMES = 10_000
_REMEMBERED_IDS = 50_000
_JOINED = "\0joined"
_REDACTION = re.compile(rb'[\[<]redacted[\]>: ]|\*redacted\*|"redacted"[,\]}]|"\*{3,}"', re.I)


class ServerHints(Struct, frozen=True):
    """What is known of the server whose calls are wanted."""

    # Its label in the transcripts, where the user has said.
    key: str | None
    names: Collection[str]
    tools: Collection[str]
    # Whether `tools` include those of the version that the calls were made on.
    has_baseline: bool = False

    def is_named(self, label: str) -> bool:
        """Whether a label in a transcript is a spelling of this server's name."""
        return _normalise_server_name(label) in map(
            _normalise_server_name, [self.key] if self.key else self.names
        )


class Transcripts:
    """A set of transcript files, which can be streamed more than once.

    A call that names no server is taken to be the chosen one's.
    """

    def __init__(self, paths: Sequence[str]) -> None:
        self.label = join_names(list(paths), 3)
        self.problems = LineProblems()
        # By server and name: how many calls, and the name that a proxy forwarded them to.
        self.counts: Counter[tuple[str, str]] = Counter()
        self._forwarded: dict[tuple[str, str], str] = {}
        # Those that have a call with no obstacle.
        self._runnable: set[tuple[str, str]] = set()
        # Names of the form SERVER_TOOL are counted under `_JOINED` until the wanted server is known.
        self._splits: dict[str, NameSplit] = {}
        self._clients_by_joined_name: dict[str, str] = {}
        # The joined names that may be the wanted server's or another's. Their calls are left out.
        self.ambiguous_names: list[str] = []
        # So a second reading ends even where the server appends to the file that is read.
        self._calls_per_file = dict.fromkeys(find_transcript_files([Path(path) for path in paths]), 0)

    def survey(self) -> None:
        """Reads all the files once, to count the calls of each server and tool."""
        deque(self._read_and_count(), maxlen=0)

    def read_with(self, work: Callable[[Iterator[RecordedCall]], T], known: ServerHints) -> tuple[str, T]:
        """Runs `work` on the wanted server's calls, and returns that server's label and the result. To
        save a reading, `work` runs during the survey, on the first server that appears. It runs again
        if that was the wrong one, so it must have no side effects.
        """
        guess = ""

        def read_first_server() -> Iterator[RecordedCall]:
            nonlocal guess
            for call in self._read_and_count():
                if call.has_joined_name:
                    continue
                guess = guess or call.server
                if call.server in ("", guess):
                    yield _mark_redacted(call)

        result = work(read_first_server())
        server = self.server_for(known)
        has_missed_calls = any(split.server == server for split in self._splits.values())
        if has_missed_calls or guess not in ("", server):
            result = work(self.calls_of(server))
        return server, result

    def list_called_names(self) -> set[str]:
        """The names of the tools that may have been called, on any server. The survey must have run."""
        names: set[str] = set()
        for server, name in self.counts:
            if server == _JOINED:
                names.update(split.tool for split in list_splits(name))
            else:
                names.add(name)
        return names

    def server_for(self, known: ServerHints) -> str:
        """Chooses the label under which the wanted server's calls were recorded. The survey must have run."""
        labels = sorted({server for server, _ in self.counts} - {"", _JOINED})
        names = [name for server, name in self.counts if server == _JOINED]
        joined_counts = {name: self.counts[_JOINED, name] for name in names}
        named_exactly = [key for key in self.counts if key[0] != _JOINED]
        for name, split in split_joined_names(names, labels, known.tools, known.is_named).items():
            self._move_calls(name, split, joined_counts[name])
        server = self._choose_server(known)
        tools = {*known.tools, *(tool for label, tool in named_exactly if label == server)}
        spelled_tools = set(map(respell, tools))
        judge = UnknownNameJudge(tools, labels, has_baseline=known.has_baseline)
        for name, count in joined_counts.items():
            own = self._splits[name]
            if own.server == server and respell(own.tool) not in spelled_tools:
                chosen = judge.choose_split(name, own, self._clients_by_joined_name[name])
                if chosen is None and (_JOINED, name) in self._runnable:
                    self.ambiguous_names.append(name)
                self._move_calls(name, chosen or NameSplit(name, name), count)
        return server

    def _choose_server(self, known: ServerHints) -> str:
        labels = list(dict.fromkeys(server for server, _ in self.counts if server))
        if known.key in labels or not labels:
            return known.key or ""
        named = list(filter(known.is_named, labels))
        if known.key and not named:
            hint = did_you_mean(known.key, labels) or f"; it has {join_names(labels)}"
            raise McpverError(f"{self.label} has no call of a server {known.key}{hint}")
        shares = self._share_of_known_tools(known)
        # One tool of a common name, such as `search`, does not make another server ours.
        least_share = 0.5 if len(labels) > 1 else 0
        likely = named or [label for label in labels if shares[label] > least_share]
        if len(likely) == 1:
            return likely[0]
        if not likely and shares.get(""):
            return ""
        doubt = (
            "any of which may be this server" if likely else "with neither this server's name nor its tools"
        )
        raise McpverError(
            f"{self.label} has calls of {join_names(likely or labels)}, {doubt}; choose with --server-key"
        )

    def _move_calls(self, name: str, split: NameSplit, count: int) -> None:
        """Counts the calls with a joined name under this server and tool."""
        old = self._splits.get(name, (_JOINED, name))
        self.counts[old] -= count
        if not self.counts[old]:
            del self.counts[old]
        self.counts[split] += count
        self._splits[name] = split
        if (_JOINED, name) in self._runnable:
            self._runnable.add(split)

    def _share_of_known_tools(self, known: ServerHints) -> dict[str, float]:
        """For each label, the share of the tools called under it that the wanted server has."""
        tools = set(map(sanitize_name, known.tools))
        called = Counter(label for label, _ in self.counts)
        matching = Counter(label for label, name in self.counts if sanitize_name(name) in tools)
        return {label: matching[label] / total for label, total in called.items()}

    def names_of(self, server: str, *, only_runnable: bool = False) -> list[tuple[str, str | None]]:
        """Each name that was called, with what a proxy forwarded it to."""
        keys = self._runnable & self.counts.keys() if only_runnable else self.counts
        return [(key[1], self._forwarded.get(key)) for key in keys if key[0] in ("", server)]

    def calls_of(self, server: str) -> Iterator[RecordedCall]:
        """Streams the calls of one server. The survey must have run."""
        seen: RecentCache[str, None] = RecentCache(_REMEMBERED_IDS)
        for path, size in self._calls_per_file.items():
            for call in islice(_read_file(path, seen, LineProblems()), size):
                if call.has_joined_name:
                    call.server, call.name = self._splits.get(call.name, (_JOINED, call.name))
                if call.server in ("", server):
                    yield _mark_redacted(call)

    def _read_and_count(self) -> Iterator[RecordedCall]:
        seen: RecentCache[str, None] = RecentCache(_REMEMBERED_IDS)
        for path in self._calls_per_file:
            size = 0
            for call in _read_file(path, seen, self.problems):
                size += 1
                key = (_JOINED if call.has_joined_name else call.server, call.name)
                self.counts[key] += 1
                if not call.obstacle:
                    self._runnable.add(key)
                if call.has_joined_name:
                    self._clients_by_joined_name[call.name] = call.client
                if call.forwarded:
                    self._forwarded[key] = call.forwarded[0]
                if len(self.counts) > MAX_NAMES:
                    raise McpverError(f"{path} names more than the limit of {MAX_NAMES:,} tools")
                yield call
            self._calls_per_file[path] = size
        if not self.counts:
            hint = ""
            if self.problems.first:
                problem = self.problems.first[0]
                hint = f" ({problem.file}:{problem.line} {problem.message})"
            raise McpverError(
                f"{self.label} holds no call of an MCP tool{hint}; record some with mcpver proxy --record"
            )


def _mark_redacted(call: RecordedCall) -> RecordedCall:
    if not call.obstacle and _REDACTION.search(encode_json(call.arguments, sort=False)):
        call.obstacle = "an argument is redacted"
    return call


def _read_file(path: Path, seen: RecentCache[str, None], problems: LineProblems) -> Iterator[RecordedCall]:
    unread, has_calls = UnreadLines(path), False
    for call in _read_calls(path, CallQueue(str(path), seen, unread)):
        has_calls = True
        # A client may really have sent such arguments, but then the server refused them.
        if call.obstacle == NOT_AN_OBJECT and has_worked(call):
            unread.add(call.line, "is a call whose arguments are no JSON object")
        yield call
    unread.report_to(problems, has_calls=has_calls)


def _read_calls(path: Path, calls: CallQueue) -> Iterator[RecordedCall]:
    readers = [reader(calls) for reader in READERS]
    for line, prefix, value in read_json_values(path, calls.unread):
        members = value if isinstance(value, list) else [value]
        for member in members:
            if isinstance(member, dict) and any(reader.take(member, line, prefix) for reader in readers):
                continue
            # What follows a logger's prefix is part of a log line.
            if not prefix or looks_like_a_call(member):
                calls.unread.add_unknown_value(line, member)
        while call := calls.next_ready():
            yield call
    while call := calls.next_ready(at_end=True):
        yield call


def _normalise_server_name(name: str) -> str:
    """Clients add to a server's name, and respell it."""
    words = re.findall("[a-z0-9]+", name.lower())
    return "-".join(word for word in words if word not in ("mcp", "server", "servers")) or name
