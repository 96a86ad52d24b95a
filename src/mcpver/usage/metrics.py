"""One replica's counts, for Prometheus to scrape."""

import os
import threading
import time
from collections.abc import Iterable

from msgspec.structs import astuple, replace
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily

from mcpver.rewrite.usage_counts import OTHER, UsageKey
from mcpver.support.errors import McpverError
from mcpver.usage.counter import LabelLimit

CALLS = "mcpver_calls_total"
OLD_PARAMETERS = "mcpver_old_parameters_total"
MAX_CLIENTS = 20
MAX_CALLERS = 100
MAX_SERIES = 5_000


class Metrics:
    def __init__(self, address: tuple[str, int], server: str, watched: Iterable[UsageKey]) -> None:
        # No series ever resets, so its differences are exact. `increase()` misses a series' first calls.
        self._own = (server, f"{int(time.time())}-{os.urandom(2).hex()}")
        self._totals = dict.fromkeys(watched, 0)
        self._clients, self._callers = LabelLimit(MAX_CLIENTS), LabelLimit(MAX_CALLERS)
        self._lock = threading.Lock()
        registry = CollectorRegistry()
        registry.register(self)
        try:
            self._listener, _ = start_http_server(address[1], address[0], registry)
        except OSError as error:
            raise McpverError(
                f"cannot serve metrics on {address[0]}:{address[1]}: {error.strerror}; choose another address"
            ) from None

    def add(self, use: UsageKey) -> None:
        with self._lock:
            if use not in self._totals:
                use = replace(
                    use, client=self._clients.admit(use.client), caller=self._callers.admit(use.caller)
                )
            if use not in self._totals and len(self._totals) >= MAX_SERIES:
                use = replace(use, client=OTHER, caller=use.caller and OTHER)
            self._totals[use] = self._totals.get(use, 0) + 1

    def collect(self) -> list[CounterMetricFamily]:
        labels = ["server", "run", *UsageKey.__struct_fields__]
        calls = CounterMetricFamily(CALLS, "Calls of tools and prompts.", labels=labels)
        parameters = CounterMetricFamily(OLD_PARAMETERS, "Calls that used an old parameter.", labels=labels)
        with self._lock:
            totals = list(self._totals.items())
        for use, total in totals:
            (parameters if use.old_param else calls).add_metric([*self._own, *astuple(use)], total)
        return [calls, parameters]

    def close(self) -> None:
        self._listener.shutdown()
        self._listener.server_close()
