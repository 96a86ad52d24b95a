"""Calls tools one at a time, on a server that may hang or die. No call is sent twice."""

from contextlib import suppress
from typing import Literal

from msgspec import Struct

from mcpver.protocol.contract import ClientKind, Contract
from mcpver.protocol.meta_keys import REPLAYED
from mcpver.protocol.replies import MISSING_CAPABILITY
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_object
from mcpver.transport.channel import HTTP_STATUS
from mcpver.transport.handshake import Handshake
from mcpver.transport.session import ClientSession, SilenceError

_BUSY_STATUSES = (429, 503)
_SIGN_OF_LIFE_SECONDS = 2


class ToolAnswer(Struct, frozen=True):
    """What a server answered to one call."""

    reply: JsonObject = {}
    # Why there is no reply to compare: none in time, no server, a server too busy, or one that asks back.
    failure: Literal["", "timeout", "lost", "busy", "asks"] = ""


class ToolCaller:
    """Calls tools on a session whose conversation is open."""

    def __init__(
        self, session: ClientSession, handshake: Handshake, contract: Contract, timeout: float
    ) -> None:
        self._session, self._handshake = session, handshake
        self._client = ClientKind("modern" if session.is_modern else "legacy", bool(session.capabilities))
        self._start_timeout, self._timeout = session.timeout, timeout
        self._schemas = {name: tool.get("inputSchema") for name, tool in contract.callables("tool").items()}
        session.channel.schemas = self._schemas
        self._request_id = self._earlier_request_count = 0
        # It is started again when the next call needs it.
        self.is_down = False

    def restart(self) -> None:
        """Connects again as the same kind of client, after the server hung or died."""
        session = self._session
        session.channel.close(gently=False)
        session.reset_limits(self._start_timeout)
        self._handshake.reconnect_as(self._client)
        session.channel.schemas = self._schemas
        self.is_down = False

    def send(self, name: str, arguments: JsonObject) -> None:
        """Sends a call without waiting, so that the caller can do other work meanwhile."""
        self._earlier_request_count = len(self._session.server_requests)
        params = {"name": name, "arguments": arguments, "_meta": {REPLAYED: True}}
        self._request_id = self._session.send("tools/call", params)

    def receive(self) -> ToolAnswer:
        """Waits for the outcome of the call that was sent last."""
        session = self._session
        # What was done since `send` is not the server's time.
        session.reset_limits(self._timeout)
        try:
            reply = session.reply(self._request_id)
        except SilenceError:
            self._cancel_call()
            return ToolAnswer(failure="timeout")
        except McpverError as error:
            self.is_down = True
            return ToolAnswer(failure="lost", reply={"error": {"message": error.message}})
        result, error_fields = as_object(reply.get("result")), as_object(reply.get("error"))
        if error_fields.get(HTTP_STATUS) in _BUSY_STATUSES:
            return ToolAnswer(failure="busy")
        asks_for_input = (
            result.get("resultType") == "input_required" or error_fields.get("code") == MISSING_CAPABILITY
        )
        if asks_for_input or self._needed_missing_input(
            has_failed=bool(error_fields or result.get("isError"))
        ):
            return ToolAnswer(failure="asks")
        # So a legacy server says that its session has ended.
        self.is_down = error_fields.get(HTTP_STATUS) == 404 and not session.is_modern
        return ToolAnswer(reply)

    def _needed_missing_input(self, *, has_failed: bool) -> bool:
        """Did the call's outcome depend on a person, a model or a folder that mcpver does not have?"""
        requests = set(self._session.server_requests[self._earlier_request_count :])
        # A server reports a cancelled question as a normal result. It may ask for roots at any time.
        was_cancelled = self._client.is_capable and bool(requests - {"roots/list"})
        return was_cancelled or (has_failed and bool(requests))

    def _cancel_call(self) -> None:
        """Cancels the call. A server that still answers is kept, with the state that earlier calls gave it."""
        self._session.cancel(self._request_id)
        self._session.reset_limits(min(self._timeout, _SIGN_OF_LIFE_SECONDS))
        self.is_down = True
        with suppress(McpverError):
            self._session.request("tools/list")
            self.is_down = False
