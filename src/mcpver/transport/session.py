"""Requests and replies over a channel, under one deadline."""

import itertools
import time
from collections.abc import Callable
from queue import Empty

from mcpver.protocol.client_capabilities import answer_request
from mcpver.protocol.revisions import DISCOVER
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.transport.channel import HTTP_STATUS, Channel, ChannelLostError

_TEMPORARY_HTTP_FAILURES = (408, 429, 502, 503, 504)


class SilenceError(McpverError):
    """The deadline passed."""


class RefusalError(McpverError):
    """The server does not let this client connect, or list. It might serve another kind of client."""

    def __init__(self, cause: str, advice: str, code: Json = None) -> None:
        super().__init__(f"{cause}; {advice}")
        self.cause = cause
        self.code = code


def is_temporary_failure(reply: JsonObject) -> bool:
    """Tells whether a reply shows a busy server or gateway, which says nothing about who is served."""
    return as_object(reply.get("error")).get(HTTP_STATUS) in _TEMPORARY_HTTP_FAILURES


def error_for_reply(cause: str, advice: str, reply: JsonObject) -> McpverError:
    """Makes the error for a failed request: a `RefusalError`, unless the failure is temporary."""
    if is_temporary_failure(reply):
        return McpverError(f"{cause}; try again later")
    return RefusalError(cause, advice, as_object(reply.get("error")).get("code"))


def describe_error(reply: JsonObject) -> str:
    """Describes a reply's error by its HTTP status, code and message."""
    error = as_object(reply.get("error"))
    codes = []
    if HTTP_STATUS in error:
        codes.append(f"HTTP {error[HTTP_STATUS]}")
    if "code" in error:
        codes.append(f"error {error['code']}")
    parts = [", ".join(codes), as_text(error.get("message"))]
    return ": ".join(part for part in parts if part) or "a reply with no result"


class ClientSession:
    """Sends requests to a server, matches the replies to them, and answers the server's own requests."""

    def __init__(self, connect: Callable[[], Channel], timeout: float) -> None:
        self.timeout = timeout
        self.deadline = time.monotonic() + timeout
        # Sent with every request to a modern server.
        self.meta: JsonObject = {}
        # What this client has declared.
        self.capabilities: JsonObject = {}
        # The Authorization values that earlier connections sent.
        self.earlier_credentials: set[str] = set()
        # The `list_changed` notifications that have arrived, by method.
        self.list_changes: set[str] = set()
        # The methods of the server's requests for a person, a model or a folder, in order.
        self.server_requests: list[str] = []
        self._connect = connect
        self._ids = itertools.count(1)
        self._pending: dict[int, str] = {}
        self._replies: dict[int, JsonObject] = {}
        self.channel = connect()

    @property
    def is_modern(self) -> bool:
        """Whether the open conversation uses the modern protocol."""
        return bool(self.meta)

    def reconnect(self, connect: Callable[[], Channel] | None = None, *, gently: bool = False) -> None:
        """Replaces the connection. A stdio server has ended before its next copy starts."""
        self.channel.close(gently=gently)
        self.earlier_credentials |= self.channel.credentials
        self._pending.clear()
        self.channel = (connect or self._connect)()

    def send(self, method: str, params: JsonObject | None = None) -> int:
        """Sends a request without waiting, and gives its id."""
        request_id = next(self._ids)
        self._pending[request_id] = method
        params = params or {}
        if self.meta:
            params = params | {"_meta": params.get("_meta", {}) | self.meta}
        self.channel.send({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        return request_id

    def notify(self, method: str) -> None:
        """Sends a notification."""
        self.channel.send({"jsonrpc": "2.0", "method": method})

    def reset_limits(self, seconds: float) -> None:
        """Gives the server that many seconds from now, and its full allowance of bytes."""
        self.timeout, self.deadline = seconds, time.monotonic() + seconds
        self.channel.received_bytes = 0

    def cancel(self, request_id: int) -> None:
        """Tells the server to drop a request, and ignores any reply to it."""
        self._pending.pop(request_id, None)
        params = {"requestId": request_id}
        self.channel.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})

    def request(self, method: str, params: JsonObject | None = None) -> JsonObject:
        """Sends a request, and gives the whole reply, be it a result or an error."""
        return self.reply(self.send(method, params))

    def reply(self, request_id: int) -> JsonObject:
        """Waits for the reply to a request, and gives it. Each reply is given only once."""
        self.wait(request_id)
        return self._replies.pop(request_id)

    def is_answered(self, request_id: int) -> bool:
        """Tells whether a request's reply has arrived."""
        return request_id in self._replies

    def wait(self, *request_ids: int, patience: float | None = None) -> bool:
        """Waits until one of the requests is answered. Gives False if `patience` seconds pass first."""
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
        method = message.get("method")
        if method is None:
            self._keep_reply(message)
        elif message.get("id") is not None:
            self._answer_server(message["id"], as_text(method))
        elif as_text(method).endswith("/list_changed"):
            self.list_changes.add(method)

    def _keep_reply(self, reply: JsonObject) -> None:
        request_id = reply.get("id")
        if request_id is None and "error" in reply:
            # Some servers reject a method that they do not know without reading its id.
            request_id = next((key for key, method in self._pending.items() if method == DISCOVER), None)
        if isinstance(request_id, str):
            # Others echo a number as a string.
            request_id = next((key for key in self._pending if str(key) == request_id), None)
        if isinstance(request_id, int) and request_id in self._pending:
            del self._pending[request_id]
            self._replies[request_id] = reply

    def _answer_server(self, request_id: Json, method: str) -> None:
        # A legacy server may wait for its own request to be answered before it answers ours.
        if method != "ping":
            self.server_requests.append(method)
        self.channel.send({"jsonrpc": "2.0", "id": request_id, **answer_request(method, self.capabilities)})
