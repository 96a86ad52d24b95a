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
    """Counts calls in memory, and serves the totals to Prometheus over HTTP."""

    def __init__(self, address: tuple[str, int], server: str, watched: Iterable[UsageKey]) -> None:
        # Each run has its own label, so no series ever resets and the differences between days are exact.
        # `increase()` would miss the first calls of a series.
        self._replica_labels = (server, f"{int(time.time())}-{os.urandom(2).hex()}")
        self._totals = dict.fromkeys(watched, 0)
        self._clients, self._callers = LabelLimit(MAX_CLIENTS), LabelLimit(MAX_CALLERS)
        self._lock = threading.Lock()
        registry = CollectorRegistry()
        registry.register(self)
        host, port = address
        try:
            self._listener, _ = start_http_server(port, host, registry)
        except OSError as error:
            raise McpverError(
                f"cannot serve metrics on {host}:{port}: {error.strerror}; choose another address"
            ) from None

    def add(self, key: UsageKey) -> None:
        """Counts one call."""
        with self._lock:
            if key not in self._totals:
                key = replace(
                    key, client=self._clients.admit(key.client), caller=self._callers.admit(key.caller)
                )
            if key not in self._totals and len(self._totals) >= MAX_SERIES:
                key = replace(key, client=OTHER, caller=OTHER if key.caller else "")
            self._totals[key] = self._totals.get(key, 0) + 1

    def collect(self) -> list[CounterMetricFamily]:
        """Returns the current totals. The Prometheus client calls this for each scrape."""
        labels = ["server", "run", *UsageKey.__struct_fields__]
        calls = CounterMetricFamily(CALLS, "Calls of tools and prompts.", labels=labels)
        parameters = CounterMetricFamily(OLD_PARAMETERS, "Calls that used an old parameter.", labels=labels)
        with self._lock:
            totals = list(self._totals.items())
        for key, total in totals:
            family = parameters if key.old_param else calls
            family.add_metric([*self._replica_labels, *astuple(key)], total)
        return [calls, parameters]

    def close(self) -> None:
        """Stops serving the metrics."""
        self._listener.shutdown()
        self._listener.server_close()
