"""Counts calls in memory. A thread hands the counts on, so that no call waits for a disk."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from mcpver.rewrite.usage_counts import OTHER, DailyCount, UsageKey
from mcpver.support.errors import McpverError

MAX_CLIENTS = 50
MAX_CALLERS = 1_000
_SECONDS_BETWEEN_WRITES = 1
_LOCK_TIMEOUT_SECONDS = 1


class LabelLimit:
    """Limits the number of distinct labels, because callers can make up any number of them."""

    def __init__(self, limit: int) -> None:
        self._limit, self._known = limit, {""}

    def admit(self, label: str) -> str:
        """Returns the label, or OTHER if it is new and the limit has been reached."""
        if len(self._known) <= self._limit:
            self._known.add(label)
        return label if label in self._known else OTHER


class DailyCounter:
    """Counts calls by day, and writes the counts to the usage database in the background."""

    def __init__(
        self,
        path: Path,
        server: str,
        watched: Iterable[UsageKey],
        today: Callable[[], date],
        warn: Callable[[str], None],
    ) -> None:
        self._path, self._server, self._watched = path, server, tuple(watched)
        self._today, self._warn = today, warn
        self._lock = threading.Lock()
        self._writing = threading.Lock()
        self._is_closed = threading.Event()
        # A day's first use of an old name is written at once: it can change a verdict, and the server
        # may be killed without warning.
        self._must_write_soon = threading.Event()
        self._written: set[UsageKey] = set()
        self._new_counts: Counter[UsageKey] = Counter()
        self._unwritten: Counter[tuple[date, UsageKey]] = Counter()
        self._day: date | None = None
        self._clients, self._callers = LabelLimit(MAX_CLIENTS), LabelLimit(MAX_CALLERS)
        self._writer: threading.Thread | None = None
        self._is_failing = False

    def add(self, key: UsageKey) -> None:
        """Counts one call."""
        with self._lock:
            if key not in self._new_counts:
                key = self._limit_labels(key)
            self._new_counts[key] += 1
            if (key.old_name or key.old_param) and key not in self._written and not self._is_failing:
                self._must_write_soon.set()
            # Started here, because a worker that was forked after `install` inherits no thread.
            if not (self._writer and self._writer.is_alive()):
                self._writer = threading.Thread(target=self._keep_writing, daemon=True)
                self._writer.start()

    def close(self) -> None:
        """Writes the remaining counts, and warns of any that could not be written."""
        self._is_closed.set()
        self._write()
        if lost := sum(self._unwritten.values()):
            self._warn(f"{lost:,} counts could not be written to {self._path}, and are lost")
        self._unwritten.clear()

    def _limit_labels(self, key: UsageKey) -> UsageKey:
        return replace(key, client=self._clients.admit(key.client), caller=self._callers.admit(key.caller))

    def _keep_writing(self) -> None:
        while not self._is_closed.is_set():
            self._must_write_soon.wait(_SECONDS_BETWEEN_WRITES)
            self._must_write_soon.clear()
            self._write()

    def _write(self) -> None:
        with self._writing:
            self._collect_new_counts()
            if not self._unwritten:
                return
            from mcpver.usage.database import add_counts

            try:
                counts = [DailyCount(day, key, calls) for (day, key), calls in self._unwritten.items()]
                add_counts(self._path, self._server, counts, _LOCK_TIMEOUT_SECONDS)
            except McpverError as error:
                if not self._is_failing:
                    self._warn(f"{error.message}; calls are still served, and their counts wait in memory")
                self._is_failing = True
            else:
                self._unwritten.clear()
                self._is_failing = False

    def _collect_new_counts(self) -> None:
        """Files the new counts under today. A new day also gets a zero for each watched name."""
        with self._lock:
            new_counts, self._new_counts = self._new_counts, Counter()
        if new_counts and (day := self._today()) != self._day:
            self._unwritten.update({(day, key): 0 for key in self._watched})
            self._day, self._clients, self._callers = day, LabelLimit(MAX_CLIENTS), LabelLimit(MAX_CALLERS)
            self._written = set()
        self._written.update(new_counts)
        if self._day:
            self._unwritten.update({(self._day, key): calls for key, calls in new_counts.items()})
