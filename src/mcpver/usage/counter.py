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
_PATIENCE_SECONDS = 1


class LabelLimit:
    """Callers choose these, so only so many are told apart."""

    def __init__(self, most: int) -> None:
        self._most, self._known = most, {""}

    def admit(self, label: str) -> str:
        if len(self._known) <= self._most:
            self._known.add(label)
        return label if label in self._known else OTHER


class DailyCounter:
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
        self._lock, self._writing, self._is_closed = threading.Lock(), threading.Lock(), threading.Event()
        # A server may be ended with no warning, and one call of an old name can turn a verdict.
        self._has_news = threading.Event()
        self._written: set[UsageKey] = set()
        self._fresh: Counter[UsageKey] = Counter()
        self._unwritten: Counter[tuple[date, UsageKey]] = Counter()
        self._day: date | None = None
        self._clients, self._callers = LabelLimit(MAX_CLIENTS), LabelLimit(MAX_CALLERS)
        self._writer: threading.Thread | None = None
        self._is_failing = False

    def add(self, use: UsageKey) -> None:
        with self._lock:
            client, caller = self._clients.admit(use.client), self._callers.admit(use.caller)
            if OTHER in (client, caller):
                use = replace(use, client=client, caller=caller)
            self._fresh[use] += 1
            if (use.old_name or use.old_param) and use not in self._written and not self._is_failing:
                self._has_news.set()
            # Only now, because a worker that was forked after `install` inherits no thread.
            if not (self._writer and self._writer.is_alive()):
                self._writer = threading.Thread(target=self._keep_writing, daemon=True)
                self._writer.start()

    def close(self) -> None:
        self._is_closed.set()
        self._write()
        if lost := sum(self._unwritten.values()):
            self._warn(f"{lost:,} counts could not be written to {self._path}, and are lost")
        self._unwritten.clear()

    def _keep_writing(self) -> None:
        while not self._is_closed.is_set():
            self._has_news.wait(_SECONDS_BETWEEN_WRITES)
            self._has_news.clear()
            self._write()

    def _write(self) -> None:
        with self._writing:
            self._gather()
            if not self._unwritten:
                return
            from mcpver.usage.database import add_counts

            try:
                counts = [DailyCount(day, use, calls) for (day, use), calls in self._unwritten.items()]
                add_counts(self._path, self._server, counts, _PATIENCE_SECONDS)
            except McpverError as error:
                if not self._is_failing:
                    self._warn(f"{error.message}; calls are still served, and their counts wait in memory")
                self._is_failing = True
            else:
                self._unwritten.clear()
                self._is_failing = False

    def _gather(self) -> None:
        with self._lock:
            fresh, self._fresh = self._fresh, Counter()
        if fresh and (day := self._today()) != self._day:
            self._unwritten.update({(day, use): 0 for use in self._watched})
            self._day, self._clients, self._callers = day, LabelLimit(MAX_CLIENTS), LabelLimit(MAX_CALLERS)
            self._written = set()
        self._written.update(fresh)
        if self._day:
            self._unwritten.update({(self._day, use): calls for use, calls in fresh.items()})
