"""Calls tools one at a time, on a server that may hang or die. No call is sent twice."""

from contextlib import suppress

from mcpver.protocol.contract import ClientKind, Contract
from mcpver.protocol.meta_keys import REPLAYED
from mcpver.protocol.recorded_call import ToolAnswer
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_object
from mcpver.transport.channel import HTTP_STATUS
from mcpver.transport.handshake import Handshake
from mcpver.transport.session import ClientSession, SilenceError

_MISSING_CAPABILITY = -32021
_BUSY = (429, 503)
_SIGN_OF_LIFE_SECONDS = 2


class ToolCaller:
    def __init__(
        self, session: ClientSession, handshake: Handshake, contract: Contract, timeout: float
    ) -> None:
        self._session, self._handshake = session, handshake
        self._client = ClientKind("modern" if session.meta else "legacy", bool(session.capabilities))
        self._start_timeout, self._timeout = session.timeout, timeout
        self._schemas = {name: tool.get("inputSchema") for name, tool in contract.callables("tool").items()}
        session.channel.schemas = self._schemas
        self._request_id = self._questions = 0
        # It is started again when the next call needs it.
        self.is_down = False

    def restart(self) -> None:
        session = self._session
        session.channel.close(gently=False)
        session.allow(self._start_timeout)
        self._handshake.reconnect_as(self._client)
        session.channel.schemas = self._schemas
        self.is_down = False

    def send(self, name: str, arguments: JsonObject) -> None:
        self._questions = len(self._session.questions)
        params = {"name": name, "arguments": arguments, "_meta": {REPLAYED: True}}
        self._request_id = self._session.send("tools/call", params)

    def receive(self) -> ToolAnswer:
        session = self._session
        # What was done since `send` is not the server's time.
        session.allow(self._timeout)
        try:
            reply = session.reply(self._request_id)
        except SilenceError:
            self._give_up()
            return ToolAnswer(failure="timeout")
        except McpverError as error:
            self.is_down = True
            return ToolAnswer(failure="lost", reply={"error": {"message": error.message}})
        result, error_fields = as_object(reply.get("result")), as_object(reply.get("error"))
        if error_fields.get(HTTP_STATUS) in _BUSY:
            return ToolAnswer(failure="busy")
        asks = result.get("resultType") == "input_required" or error_fields.get("code") == _MISSING_CAPABILITY
        if asks or self._lacked_an_answer(has_failed=bool(error_fields or result.get("isError"))):
            return ToolAnswer(failure="asks")
        # So a legacy server says that its session has ended.
        self.is_down = error_fields.get(HTTP_STATUS) == 404 and not session.meta
        return ToolAnswer(reply)

    def _lacked_an_answer(self, *, has_failed: bool) -> bool:
        """Did the call's outcome depend on a person, a model or a folder that mcpver does not have?"""
        questions = set(self._session.questions[self._questions :])
        # A server reports a cancelled question as a normal result. It may ask for roots at any time.
        was_cancelled = self._client.is_capable and bool(questions - {"roots/list"})
        return was_cancelled or (has_failed and bool(questions))

    def _give_up(self) -> None:
        """A server that still answers is kept, with the state that earlier calls gave it."""
        self._session.cancel(self._request_id)
        self._session.allow(min(self._timeout, _SIGN_OF_LIFE_SECONDS))
        self.is_down = True
        with suppress(McpverError):
            self._session.request("tools/list")
            self.is_down = False
