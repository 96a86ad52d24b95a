"""Finds out whether a server speaks the modern or the legacy protocol, and opens the conversation."""

import time
from collections.abc import Callable

from msgspec import Struct

from mcpver.protocol import meta_keys
from mcpver.protocol.client_capabilities import LEGACY_CAPABILITIES, MODERN_CAPABILITIES
from mcpver.protocol.contract import ClientKind
from mcpver.protocol.replies import HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION, error_code_of
from mcpver.protocol.revisions import DISCOVER, LEGACY_REVISIONS, MODERN_REVISION, NEWEST_LEGACY_REVISION
from mcpver.support.about import __version__
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.support.phrasing import join_names, show_value
from mcpver.transport.channel import HTTP_STATUS, TRY_SSE_STATUSES, Channel, ChannelLostError
from mcpver.transport.session import (
    ClientSession,
    RefusalError,
    SilenceError,
    describe_error,
    error_for_reply,
    is_temporary_failure,
)

_CLIENT_INFO = {"name": "mcpver", "version": __version__}
_MODERN_ONLY_ERRORS = (HEADER_MISMATCH, MISSING_CAPABILITY)
_CHECK_THE_SOURCE = "check that the source is an MCP server"
_DISCOVER_PATIENCE_SECONDS = 1.5
_LAST_CHANCE_SECONDS = 5
# A restart may take this many times as long as the first start, before silence counts as a refusal.
_RESTART_ALLOWANCE = 3


class Greeting(Struct, frozen=True):
    """What a server says about itself when a conversation opens."""

    protocol_version: str
    server_info: JsonObject
    capabilities: JsonObject
    instructions: str


class Handshake:
    """Opens conversations on a session, as one kind of client after another.

    It sends `server/discover` as soon as it is made, so that the caller can do other work while the
    server starts.
    """

    def __init__(self, session: ClientSession, connect_over_sse: Callable[[], Channel] | None = None) -> None:
        self._session = session
        self._connect_over_sse = connect_over_sse
        self._is_trying_sse = False
        self._started = time.monotonic()
        self._seconds_to_start = 0.0
        # Work to do while the server starts again, which would otherwise be spent waiting.
        self.while_restarting: Callable[[], None] | None = None
        self._first_discover = self._send_discover()

    def finish(self) -> Greeting:
        """Opens the first conversation: without capabilities, in the newest revision that the server speaks."""
        greeting = self._detect_or_reconnect()
        self._seconds_to_start = time.monotonic() - self._started
        return greeting

    def continue_as(self, client: ClientKind) -> Greeting:
        """Greets the server as another modern client, which needs no new connection."""
        self._become(MODERN_CAPABILITIES if client.is_capable else {})
        reply = self._discover()
        if "result" not in reply or MODERN_REVISION not in _list_offered_revisions(reply):
            cause = f"the server refused {DISCOVER} ({describe_error(reply)})"
            raise error_for_reply(cause, _CHECK_THE_SOURCE, reply)
        return self._handle_discover_reply(reply)

    def reconnect_as(self, client: ClientKind) -> Greeting:
        """Ends the connection, and opens another as that client, with no fallback to another kind."""
        session = self._session
        session.reconnect(gently=True)
        if client.era == "modern":
            return self.continue_as(client)
        self._become(LEGACY_CAPABILITIES if client.is_capable else {})
        initialize = self._send_initialize(NEWEST_LEGACY_REVISION)
        if self.while_restarting:
            self.while_restarting()
        patience = _LAST_CHANCE_SECONDS + _RESTART_ALLOWANCE * self._seconds_to_start
        if session.channel.shares_one_stream and not session.wait(initialize, patience=patience):
            raise RefusalError("the server does not answer initialize", _CHECK_THE_SOURCE)
        return self._handle_initialize_reply(session.reply(initialize), may_discover=False)

    def _become(self, capabilities: JsonObject) -> None:
        self._session.capabilities = capabilities
        self._session.meta = {}
        self._session.reset_limits(self._session.timeout)

    def _detect_or_reconnect(self) -> Greeting:
        session = self._session
        try:
            return self._detect_protocol()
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

    def _detect_protocol(self) -> Greeting:
        session = self._session
        if session.channel.shares_one_stream:
            patience = min(_DISCOVER_PATIENCE_SECONDS, session.timeout / 4)
        else:
            patience = session.timeout / 2
        if not session.wait(self._first_discover, patience=patience):
            return self._detect_after_silence(patience)
        reply = session.reply(self._first_discover)
        if is_temporary_failure(reply):
            # Taken for a refusal, it would hide that the server is modern.
            reply = self._discover()
        return self._handle_discover_reply(reply)

    def _detect_after_silence(self, patience: float) -> Greeting:
        """Tells a legacy server from a slow modern one, by sending `initialize` too and seeing what it answers."""
        session, discover = self._session, self._first_discover
        initialize = self._send_initialize(NEWEST_LEGACY_REVISION)
        while not session.wait(initialize, patience=patience):
            if DISCOVER in session.channel.log() and not session.is_answered(discover):
                raise ChannelLostError(f"the server stopped answering after {DISCOVER}")
        initialize_reply = session.reply(initialize)
        if session.is_answered(discover):
            discover_reply = session.reply(discover)
            if "error" in initialize_reply:
                return self._handle_discover_reply(discover_reply)
            if MODERN_REVISION in _list_offered_revisions(discover_reply):
                # It took both, so this connection could be in either protocol. Start again, and wait.
                session.reconnect()
                return self._handle_discover_reply(self._discover())
        return self._handle_initialize_reply(initialize_reply)

    def _send_discover(self) -> int:
        return self._session.send(DISCOVER, {"_meta": self._build_modern_meta()})

    def _discover(self) -> JsonObject:
        return self._session.reply(self._send_discover())

    def _build_modern_meta(self) -> JsonObject:
        return {
            meta_keys.PROTOCOL_VERSION: MODERN_REVISION,
            meta_keys.CLIENT_CAPABILITIES: self._session.capabilities,
            meta_keys.CLIENT_INFO: _CLIENT_INFO,
        }

    def _handle_discover_reply(self, reply: JsonObject) -> Greeting:
        """Accepts a modern server's greeting, or goes on to `initialize`."""
        offered, code = _list_offered_revisions(reply), error_code_of(reply)
        if "result" in reply and MODERN_REVISION in offered:
            result = reply["result"]
            self._session.meta = self._build_modern_meta()
            server_info = as_object(result.get("_meta")).get(meta_keys.SERVER_INFO, result.get("serverInfo"))
            return _read_greeting(MODERN_REVISION, server_info, result)
        if code in _MODERN_ONLY_ERRORS:
            raise McpverError(f"the server refused {DISCOVER} ({describe_error(reply)})")
        revision = next((known for known in LEGACY_REVISIONS if known in offered), None)
        if offered and revision is None and ("result" in reply or code == UNSUPPORTED_VERSION):
            shown = join_names([show_value(entry) for entry in offered])
            raise McpverError(
                f"the server speaks only revisions that mcpver does not ({shown}); upgrade mcpver"
            )
        return self._initialize(revision or NEWEST_LEGACY_REVISION, may_discover=False)

    def _send_initialize(self, revision: str) -> int:
        params = {
            "protocolVersion": revision,
            "capabilities": self._session.capabilities,
            "clientInfo": _CLIENT_INFO,
        }
        return self._session.send("initialize", params)

    def _initialize(self, revision: str = NEWEST_LEGACY_REVISION, *, may_discover: bool = True) -> Greeting:
        reply = self._session.reply(self._send_initialize(revision))
        return self._handle_initialize_reply(reply, revision, may_discover=may_discover)

    def _handle_initialize_reply(
        self, reply: JsonObject, revision: str = NEWEST_LEGACY_REVISION, *, may_discover: bool = True
    ) -> Greeting:
        """Accepts a legacy server's greeting, or tries an older revision, the modern one, and HTTP+SSE."""
        if isinstance(reply.get("result"), dict):
            return self._open_legacy_session(reply["result"], revision)
        offered = _list_offered_revisions(reply)
        older = [known for known in LEGACY_REVISIONS if known < revision and known in offered]
        if older:
            return self._initialize(older[0], may_discover=may_discover)
        if error_code_of(reply) == UNSUPPORTED_VERSION and may_discover:
            return self._handle_discover_reply(self._discover())
        cause = f"the server refused initialize ({describe_error(reply)})"
        status = as_object(reply.get("error")).get(HTTP_STATUS)
        if self._connect_over_sse and status in TRY_SSE_STATUSES and not self._is_trying_sse:
            try:
                return self._initialize_over_sse()
            except ChannelLostError:
                cause += ", and does not speak HTTP+SSE"
        raise error_for_reply(cause, _CHECK_THE_SOURCE, reply)

    def _initialize_over_sse(self) -> Greeting:
        self._session.reconnect(self._connect_over_sse)
        self._is_trying_sse = True
        try:
            return self._initialize(may_discover=False)
        finally:
            self._is_trying_sse = False

    def _open_legacy_session(self, result: JsonObject, requested_revision: str) -> Greeting:
        session = self._session
        revision = as_text(result.get("protocolVersion")) or requested_revision
        session.channel.set_revision(revision)
        if session.capabilities:
            session.channel.listen()
        session.notify("notifications/initialized")
        return _read_greeting(revision, result.get("serverInfo"), result)


def _list_offered_revisions(reply: JsonObject) -> list[Json]:
    error_data = as_object(as_object(reply.get("error")).get("data"))
    offered = as_object(reply.get("result")).get("supportedVersions", error_data.get("supported"))
    return offered if isinstance(offered, list) else []


def _read_greeting(revision: str, server_info: Json, result: JsonObject) -> Greeting:
    return Greeting(
        protocol_version=revision,
        server_info=as_object(server_info),
        capabilities=as_object(result.get("capabilities")),
        instructions=as_text(result.get("instructions")),
    )
