"""Reads many sources at once, and gives a contract or an error for each."""

import threading
from collections.abc import Callable, Mapping, Sequence
from queue import Empty, SimpleQueue
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from mcpver.protocol.contract import Contract
from mcpver.sources.opening import read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names
from mcpver.support.progress import working_on

# More would slow each other down until some ran out of time.
MAX_PARALLEL_SOURCES = 8


class SourceRequest(Struct, frozen=True):
    """A source with the settings to read it with. Two that are equal reach the same server in the same way."""

    source: Source
    settings: SourceSettings
    # Values in the source that came from variables or files, and must not appear in an error.
    private_values: tuple[str, ...] = ()

    def __eq__(self, other: object) -> bool:
        """Compare what reaches the server, however it was written."""
        if not isinstance(other, SourceRequest):
            return NotImplemented
        return self.source == other.source and self.settings == other.settings

    def __repr__(self) -> str:
        """Leave the values out, so that no secret reaches a log or a traceback."""
        return f"<SourceRequest {self.source.kind}>"


ReadingOutcome: TypeAlias = Contract | McpverError


def read_sources(named_requests: Sequence[tuple[str, SourceRequest]]) -> list[ReadingOutcome]:
    """Read the sources in parallel, and give the outcomes in the same order. Equal requests are read once."""
    return start_reading(named_requests)()


def start_reading(named_requests: Sequence[tuple[str, SourceRequest]]) -> Callable[[], list[ReadingOutcome]]:
    """Begin to read the sources in parallel, and give the function that waits for their outcomes."""
    requests = [request for _, request in named_requests]
    first_indexes = [requests.index(request) for request in requests]
    names_by_index: dict[int, str] = {}
    for index, (name, _) in zip(first_indexes, named_requests, strict=True):
        names_by_index.setdefault(index, name)
    finished = _start_readers({index: requests[index] for index in names_by_index})

    def wait_for_outcomes() -> list[ReadingOutcome]:
        outcomes: dict[int, ReadingOutcome] = {}
        with working_on("Waiting for the servers", len(names_by_index)) as activity:
            while len(outcomes) < len(names_by_index):
                waiting = [name for index, name in names_by_index.items() if index not in outcomes]
                activity.label, activity.done = f"Waiting for {join_names(waiting)}", len(outcomes)
                index, outcome = finished.get()
                if not isinstance(outcome, Contract | McpverError):
                    raise outcome
                outcomes[index] = outcome
        return [outcomes[index] for index in first_indexes]

    return wait_for_outcomes


def _start_readers(requests: Mapping[int, SourceRequest]) -> SimpleQueue[tuple[int, Contract | Exception]]:
    """Start threads that read the sources, and give the queue in which they put each outcome."""
    waiting: SimpleQueue[int] = SimpleQueue()
    finished: SimpleQueue[tuple[int, Contract | Exception]] = SimpleQueue()
    for index in requests:
        waiting.put(index)

    def read_waiting() -> None:
        while True:
            try:
                index = waiting.get_nowait()
            except Empty:
                return
            request = requests[index]
            try:
                settings = replace(request.settings, private_values=request.private_values)
                finished.put((index, read_source(request.source, settings)))
            except Exception as error:
                finished.put((index, error))

    # A person can sign in to only one server at a time.
    signs_in = any(request.settings.oauth for request in requests.values())
    for _ in range(min(len(requests), 1 if signs_in else MAX_PARALLEL_SOURCES)):
        # An executor would wait for a hung server after Ctrl-C. The servers end with this process in any case.
        threading.Thread(target=read_waiting, daemon=True).start()
    return finished
