"""Finds out which era a server speaks, and opens the conversation in it."""

import time
from collections.abc import Callable

from msgspec import Struct

from mcpver.protocol.client_capabilities import LEGACY_CAPABILITIES, MODERN_CAPABILITIES
from mcpver.protocol.contract import ClientKind
from mcpver.support.about import __version__
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.support.phrasing import join_names, show_value
from mcpver.transport.channel import HTTP_STATUS, Channel, ChannelLostError
from mcpver.transport.session import (
    PROBE,
    ClientSession,
    RefusalError,
    SilenceError,
    describe_error,
    error_for_reply,
    is_passing_failure,
)

MODERN = "2026-07-28"
LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
UNSUPPORTED_VERSION = -32022

_CLIENT = {"name": "mcpver", "version": __version__}
_PREFIX = "io.modelcontextprotocol/"
_ONLY_MODERN_SERVERS_SAY = (-32020, -32021)
_IS_IT_A_SERVER = "check that the source is an MCP server"
_PROBE_PATIENCE_SECONDS = 1.5
_LAST_CHANCE_SECONDS = 5
# A restart may take this many times as long as the first start, before silence counts as a refusal.
_RESTART_ALLOWANCE = 3


class Greeting(Struct, frozen=True):
    protocol_version: str
    server_info: JsonObject
    capabilities: JsonObject
    instructions: str


class Handshake:
    """Sends the probe at once, so that the caller can do other work while the server starts."""

    def __init__(self, session: ClientSession, sse: Callable[[], Channel] | None = None) -> None:
        self._session = session
        self._sse = sse
        self._is_over_sse = False
        self._started = time.monotonic()
        self._seconds_to_start = 0.0
        self._probe = self._send_probe()

    def finish(self) -> Greeting:
        """Opens the first conversation: without capabilities, in the newest era that the server speaks."""
        greeting = self._open_in_any_era()
        self._seconds_to_start = time.monotonic() - self._started
        return greeting

    def continue_as(self, client: ClientKind) -> Greeting:
        """Greets the server as another modern client. That era needs no new connection for it."""
        session = self._session
        session.capabilities = MODERN_CAPABILITIES if client.is_capable else {}
        session.meta = {}
        session.allow(session.timeout)
        reply = session.reply(self._send_probe())
        if "result" not in reply or MODERN not in _offered(reply):
            raise error_for_reply(
                f"the server refused {PROBE} ({describe_error(reply)})", _IS_IT_A_SERVER, reply
            )
        return self._after_probe(reply)

    def reconnect_as(self, client: ClientKind) -> Greeting:
        """Ends the connection, and opens another as that client. Never falls back to the other era."""
        session = self._session
        session.reconnect(gently=True)
        if client.era == "modern":
            return self.continue_as(client)
        session.capabilities = LEGACY_CAPABILITIES if client.is_capable else {}
        session.meta = {}
        session.allow(session.timeout)
        opening = self._send_initialize(LEGACY[0])
        patience = _LAST_CHANCE_SECONDS + _RESTART_ALLOWANCE * self._seconds_to_start
        if session.channel.shares_one_stream and not session.wait(opening, patience=patience):
            raise RefusalError("the server does not answer initialize", _IS_IT_A_SERVER)
        return self._after_initialize(session.reply(opening), may_probe=False)

    def _open_in_any_era(self) -> Greeting:
        session = self._session
        try:
            return self._detect()
        except ChannelLostError:
            # Some legacy servers die of a method that they do not know.
            session.reconnect()
            return self._initialize()
        except SilenceError as silence:
            # Others stay alive, and never answer again.
            log = session.channel.log()
            session.reconnect()
            session.deadline = time.monotonic() + min(session.timeout / 2, _LAST_CHANCE_SECONDS)
            try:
                return self._initialize()
            except McpverError:
                raise McpverError(silence.message, log) from None

    def _detect(self) -> Greeting:
        session = self._session
        one_stream = session.channel.shares_one_stream
        patience = min(_PROBE_PATIENCE_SECONDS, session.timeout / 4) if one_stream else session.timeout / 2
        if session.wait(self._probe, patience=patience):
            reply = session.reply(self._probe)
            if is_passing_failure(reply):
                # Taken for a refusal, it would hide the modern era.
                reply = session.reply(self._send_probe())
            return self._after_probe(reply)
        # Silence means a legacy server, or a slow one. Whichever request it answers tells which.
        opening = self._send_initialize(LEGACY[0])
        while not session.wait(opening, patience=patience):
            if PROBE in session.channel.log() and not session.is_answered(self._probe):
                raise ChannelLostError("the server choked on the probe")
        reply = session.reply(opening)
        if "error" in reply and session.is_answered(self._probe):
            return self._after_probe(session.reply(self._probe))
        if session.is_answered(self._probe) and MODERN in _offered(session.reply(self._probe)):
            # It took both, so the era of this connection is anyone's guess. Start again, and wait.
            session.reconnect()
            return self._after_probe(session.reply(self._send_probe()))
        return self._after_initialize(reply)

    def _send_probe(self) -> int:
        return self._session.send(PROBE, {"_meta": self._modern_meta()})

    def _modern_meta(self) -> JsonObject:
        return {
            f"{_PREFIX}protocolVersion": MODERN,
            f"{_PREFIX}clientCapabilities": self._session.capabilities,
            f"{_PREFIX}clientInfo": _CLIENT,
        }

    def _after_probe(self, reply: JsonObject) -> Greeting:
        offered, code = _offered(reply), as_object(reply.get("error")).get("code")
        if "result" in reply and MODERN in offered:
            result = reply["result"]
            self._session.meta = self._modern_meta()
            info = as_object(result.get("_meta")).get(f"{_PREFIX}serverInfo", result.get("serverInfo"))
            return _greeting(MODERN, info, result)
        if code in _ONLY_MODERN_SERVERS_SAY:
            raise McpverError(f"the server refused {PROBE} ({describe_error(reply)})")
        revision = next((known for known in LEGACY if known in offered), None)
        if offered and revision is None and ("result" in reply or code == UNSUPPORTED_VERSION):
            shown = join_names([show_value(entry) for entry in offered])
            raise McpverError(
                f"the server speaks only revisions that mcpver does not ({shown}); upgrade mcpver"
            )
        return self._initialize(revision or LEGACY[0], may_probe=False)

    def _send_initialize(self, revision: str) -> int:
        params = {
            "protocolVersion": revision,
            "capabilities": self._session.capabilities,
            "clientInfo": _CLIENT,
        }
        return self._session.send("initialize", params)

    def _initialize(self, revision: str = LEGACY[0], *, may_probe: bool = True) -> Greeting:
        reply = self._session.reply(self._send_initialize(revision))
        return self._after_initialize(reply, revision, may_probe=may_probe)

    def _after_initialize(
        self, reply: JsonObject, revision: str = LEGACY[0], *, may_probe: bool = True
    ) -> Greeting:
        session, result, error = self._session, reply.get("result"), as_object(reply.get("error"))
        if isinstance(result, dict):
            session.channel.protocol_version = as_text(result.get("protocolVersion")) or revision
            if session.capabilities:
                session.channel.listen()
            session.notify("notifications/initialized")
            return _greeting(session.channel.protocol_version, result.get("serverInfo"), result)
        older = [known for known in LEGACY if known < revision and known in _offered(reply)]
        if older:
            return self._initialize(older[0], may_probe=may_probe)
        if error.get("code") == UNSUPPORTED_VERSION and may_probe:
            return self._after_probe(session.reply(self._send_probe()))
        refusal = f"the server refused initialize ({describe_error(reply)})"
        if self._sse and error.get(HTTP_STATUS) in (400, 404, 405) and not self._is_over_sse:
            session.reconnect(self._sse)
            self._is_over_sse = True
            try:
                return self._initialize(may_probe=False)
            except ChannelLostError:
                refusal += ", and does not speak HTTP+SSE"
            finally:
                self._is_over_sse = False
        raise error_for_reply(refusal, _IS_IT_A_SERVER, reply)


def _offered(reply: JsonObject) -> list[Json]:
    """The revisions that a reply says the server supports."""
    data = as_object(as_object(reply.get("error")).get("data"))
    offered = as_object(reply.get("result")).get("supportedVersions", data.get("supported"))
    return offered if isinstance(offered, list) else []


def _greeting(revision: str, info: Json, result: JsonObject) -> Greeting:
    return Greeting(
        revision, as_object(info), as_object(result.get("capabilities")), as_text(result.get("instructions"))
    )
