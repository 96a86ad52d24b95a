"""The calls of one server in a set of transcripts. A first reading finds which server that is."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from mcpver.limits import in_a_rule
from mcpver.model.errors import McpverError, did_you_mean
from mcpver.model.json_value import encode, listing
from mcpver.model.recent import Recent
from mcpver.model.recorded import Recorded
from mcpver.replay.formats import READERS
from mcpver.replay.formats.reader import Calls
from mcpver.replay.lines import Problems, files_in, values_in

MAX_NAMES = 10_000
_REMEMBERED_IDS = 50_000
_REDACTION = re.compile(rb'[\[<]redacted[\]>: ]|\*redacted\*|"redacted"[,\]}]|"\*{3,}"', re.I)


class Transcripts:
    def __init__(self, paths: Sequence[str]) -> None:
        self.problems = Problems()
        # By server and name: how many calls, and the name that a proxy forwarded them to.
        self.counts: Counter[tuple[str, str]] = Counter()
        self._forwarded: dict[tuple[str, str], str] = {}
        # So the second reading ends even where the server appends to the file that is read.
        self._sizes = dict.fromkeys(files_in([Path(path) for path in paths]), 0)
        seen: Recent[str, None] = Recent(_REMEMBERED_IDS)
        for path in self._sizes:
            for call in _calls_in(path, seen, self.problems):
                self._sizes[path] += 1
                self.counts[call.server, call.name] += 1
                if call.forwarded:
                    self._forwarded[call.server, call.name] = call.forwarded[0]
                if len(self.counts) > MAX_NAMES:
                    raise McpverError(f"{path} names more than the limit of {MAX_NAMES:,} tools")
        self.label = listing(list(paths), 3)
        if not self.counts:
            hint = "".join(f" ({file}:{line} {cause})" for file, line, cause in self.problems.first[:1])
            raise McpverError(
                f"{self.label} holds no call of an MCP tool{hint}; record some with mcpver proxy --record"
            )

    def server_for(self, key: str | None, own_names: Collection[str], tools: Collection[str]) -> str:
        """The label of the chosen server's calls. `own_names` and `tools` are what is known of that server."""
        labels = list(dict.fromkeys(server for server, _ in self.counts if server))
        named = [label for label in labels if _key(label) in map(_key, [key] if key else own_names)]
        if key and labels and not named:
            hint = did_you_mean(key, labels) or f"; it has {listing(labels)}"
            raise McpverError(f"{self.label} has no call of a server {key}{hint}")
        if key in labels or not labels:
            return key or ""
        known = set(map(in_a_rule, tools))
        shares = {label: self._share(label, known) for label in labels}
        # One tool of a common name, such as `search`, does not make another server ours.
        likely = named or [label for label in labels if shares[label] > (0.5 if len(labels) > 1 else 0)]
        if len(likely) == 1:
            return likely[0]
        if not likely and self._share("", known):
            return ""
        raise McpverError(
            f"{self.label} has calls of {listing(likely or labels)}, and {'several' if likely else 'none'} of "
            "these may be this server; choose with --server-key"
        )

    def names_of(self, server: str) -> list[tuple[str, str | None]]:
        """Each name that was called, with what a proxy forwarded it to."""
        return [(key[1], self._forwarded.get(key)) for key in self.counts if key[0] in ("", server)]

    def calls_of(self, server: str) -> Iterator[Recorded]:
        """A call that names no server is taken to be this one's."""
        seen: Recent[str, None] = Recent(_REMEMBERED_IDS)
        for path, size in self._sizes.items():
            file = str(path)
            for call in islice(_calls_in(path, seen, Problems()), size):
                if not call.server or call.server == server:
                    call.file = file
                    if _REDACTION.search(encode(call.arguments, sort=False)):
                        call.obstacle = call.obstacle or "an argument is redacted"
                    yield call

    def _share(self, label: str, known: set[str]) -> float:
        names = [in_a_rule(name) for server, name in self.counts if server == label]
        return len(known.intersection(names)) / len(names) if names else 0


def _calls_in(path: Path, seen: Recent[str, None], problems: Problems) -> Iterator[Recorded]:
    calls, strangers, is_a_log = Calls(seen), Problems(), False
    readers = [reader(calls) for reader in READERS]
    for line, prefix, value in values_in(path, problems):
        is_a_log = is_a_log or bool(prefix)
        for member in value if isinstance(value, list) else (value,):
            for reader in readers if isinstance(member, dict) else ():
                if reader.take(member, line, prefix):
                    break
            else:
                strangers.add(str(path), line, "is no call in any known format")
        while call := calls.next_ready():
            yield call
    while call := calls.next_ready(at_end=True):
        yield call
    if not is_a_log:
        problems.extend(strangers)


def _key(name: str) -> str:
    """Clients add to a server's name, and respell it."""
    words = re.findall("[a-z0-9]+", name.lower())
    return "-".join(word for word in words if word not in ("mcp", "server", "servers")) or name
