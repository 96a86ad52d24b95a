"""Requests and replies over a channel, under one deadline."""

import itertools
import time
from collections.abc import Callable
from queue import Empty

from mcpver.protocol.client_capabilities import answer_request
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.transport.channel import HTTP_STATUS, Channel, ChannelLostError

PROBE = "server/discover"
_PASSING_HTTP_FAILURES = (408, 429, 502, 503, 504)


class SilenceError(McpverError):
    """The deadline passed."""


class RefusalError(McpverError):
    """The server does not let this client connect, or list. It might serve another kind of client."""

    def __init__(self, cause: str, advice: str, code: Json = None) -> None:
        super().__init__(f"{cause}; {advice}")
        self.cause = cause
        self.code = code


def is_passing_failure(reply: JsonObject) -> bool:
    """A busy server, or a gateway without its server, says nothing about which clients are served."""
    return as_object(reply.get("error")).get(HTTP_STATUS) in _PASSING_HTTP_FAILURES


def error_for_reply(cause: str, advice: str, reply: JsonObject) -> McpverError:
    if is_passing_failure(reply):
        return McpverError(f"{cause}; try again later")
    return RefusalError(cause, advice, as_object(reply.get("error")).get("code"))


def describe_error(reply: JsonObject) -> str:
    error = as_object(reply.get("error"))
    codes = [
        f"{label} {error[key]}" for key, label in ((HTTP_STATUS, "HTTP"), ("code", "error")) if key in error
    ]
    return (
        ": ".join(filter(None, (", ".join(codes), as_text(error.get("message"))))) or "a reply with no result"
    )


class ClientSession:
    def __init__(self, connect: Callable[[], Channel], timeout: float) -> None:
        self.timeout = timeout
        self.deadline = time.monotonic() + timeout
        # Sent with every request in the modern era.
        self.meta: JsonObject = {}
        # What this client has declared.
        self.capabilities: JsonObject = {}
        # The Authorization values that earlier connections sent.
        self.earlier_credentials: set[str] = set()
        # The notifications that have arrived, by method.
        self.notified: set[str] = set()
        # The methods of the server's requests for a person, a model or a folder, in order.
        self.questions: list[str] = []
        self._connect = connect
        self._ids = itertools.count(1)
        self._pending: dict[int, str] = {}
        self._replies: dict[int, JsonObject] = {}
        self.channel = connect()

    def reconnect(self, connect: Callable[[], Channel] | None = None, *, gently: bool = False) -> None:
        """Replaces the connection. A stdio server has ended before its next copy starts."""
        self.channel.close(gently=gently)
        self.earlier_credentials |= self.channel.credentials
        self._pending.clear()
        self.channel = (connect or self._connect)()

    def send(self, method: str, params: JsonObject | None = None) -> int:
        request_id = next(self._ids)
        self._pending[request_id] = method
        params = params or {}
        if self.meta:
            params = params | {"_meta": params.get("_meta", {}) | self.meta}
        self.channel.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        return request_id

    def notify(self, method: str) -> None:
        self.channel.send({"jsonrpc": "2.0", "method": method})

    def allow(self, seconds: float) -> None:
        """Starts the limits of time and size afresh."""
        self.timeout, self.deadline = seconds, time.monotonic() + seconds
        self.channel.received_bytes = 0

    def cancel(self, request_id: int) -> None:
        self._pending.pop(request_id, None)
        params = {"requestId": request_id}
        self.channel.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})

    def request(self, method: str, params: JsonObject | None = None) -> JsonObject:
        """The whole reply, be it a result or an error."""
        return self.reply(self.send(method, params))

    def reply(self, request_id: int) -> JsonObject:
        self.wait(request_id)
        return self._replies.pop(request_id)

    def is_answered(self, request_id: int) -> bool:
        return request_id in self._replies

    def wait(self, *request_ids: int, patience: float | None = None) -> bool:
        """Until one of the requests is answered. False if `patience` seconds pass first."""
        until = self.deadline if patience is None else min(self.deadline, time.monotonic() + patience)
        while not any(map(self.is_answered, request_ids)):
            method = self._pending[request_ids[-1]]
            remaining = until - time.monotonic()
            if remaining <= 0 and until < self.deadline:
                return False
            if remaining <= 0:
                raise SilenceError(
                    f"timed out after {self.timeout:g} s, waiting for the server to answer {method}; "
                    "if it is only slow, raise --timeout"
                )
            try:
                arrival = self.channel.inbox.get(timeout=remaining)
            except Empty:
                continue
            if isinstance(arrival, ChannelLostError):
                raise ChannelLostError(f"{arrival.message} before it answered {method}; check that it runs")
            if isinstance(arrival, McpverError):
                raise arrival
            self._receive(arrival)
        return True

    def idle(self, seconds: float) -> None:
        """Receives what the server sends unasked, for that long."""
        until = time.monotonic() + seconds
        while (remaining := until - time.monotonic()) > 0:
            try:
                arrival = self.channel.inbox.get(timeout=remaining)
            except Empty:
                return
            if isinstance(arrival, McpverError):
                # It concerns whoever waits for the next reply.
                self.channel.inbox.put(arrival)
                return
            self._receive(arrival)

    def _receive(self, message: JsonObject) -> None:
        method, request_id = message.get("method"), message.get("id")
        if method is None:
            if request_id is None and "error" in message:
                # Some servers reject a method that they do not know without reading its id.
                request_id = next((key for key, pending in self._pending.items() if pending == PROBE), None)
            if isinstance(request_id, str):
                # Others echo a number as a string.
                request_id = next((key for key in self._pending if str(key) == request_id), None)
            if isinstance(request_id, int) and request_id in self._pending:
                del self._pending[request_id]
                self._replies[request_id] = message
        elif request_id is not None:
            # A legacy server may wait for its own request to be answered before it answers ours.
            if method != "ping":
                self.questions.append(as_text(method))
            answer = answer_request(as_text(method), self.capabilities)
            self.channel.send({"jsonrpc": "2.0", "id": request_id, **answer})
        elif as_text(method).endswith("/list_changed"):
            self.notified.add(method)
