"""Legacy sessions behind an HTTP proxy.

A session's pin travels in its id, so that it holds on another replica, after a restart, and on a server
that keeps no sessions.
"""

from collections.abc import Mapping

from multidict import CIMultiDict

from mcpver.protocol.http_headers import SESSION_HEADER
from mcpver.protocol.json_rpc import RequestId
from mcpver.rewrite.rewriter import Rewriter
from mcpver.serve.runtime.callers import read_user_agent
from mcpver.serve.runtime.runtime import Exchange, Peer, Runtime
from mcpver.support.recent_cache import RecentCache

_PIN_PREFIX = "mcpver-pin~"
MAX_REMEMBERED = 10_000


class HttpSessions:
    """Remembers each session's client, and carries its pin in the session id that the client sees."""

    def __init__(self, runtime: Runtime) -> None:
        self._main = runtime.main
        self._pins = {pinned.view.pin: pinned for _, pinned in runtime.client_pins}
        self._clients: RecentCache[str, str] = RecentCache(MAX_REMEMBERED)
        # Requests whose reply may come on a resumed stream.
        self.resumable: RecentCache[tuple[str, RequestId], Exchange] = RecentCache(MAX_REMEMBERED)

    def identify_peer(
        self, rewriter: Rewriter, received: Mapping[str, str], forwarded: CIMultiDict[str]
    ) -> Peer | None:
        """Works out who sent a request, and puts the server's own session id into `forwarded`.

        Returns None for a session whose pin is no longer served.
        """
        session = received.get(SESSION_HEADER, "")
        if session.startswith(_PIN_PREFIX):
            pin, _, session = session.removeprefix(_PIN_PREFIX).partition("~")
            if pin not in self._pins:
                return None
            rewriter = self._pins[pin] if rewriter is self._main else rewriter
            del forwarded[SESSION_HEADER]
            if session:
                forwarded[SESSION_HEADER] = session
        client = self._clients.get(session) or read_user_agent(received)
        return Peer(rewriter=rewriter, client=client, session=session, headers=received)

    def note_response(self, response: CIMultiDict[str], peer: Peer, *, is_handshake: bool) -> None:
        """Remembers a new session, and adds a pinned client's release to the session id in `response`."""
        session = response.get(SESSION_HEADER, "")
        if is_handshake and session:
            peer.session = session
            self._clients.store(session, peer.client)
        if (session or is_handshake) and peer.rewriter in self._pins.values():
            response[SESSION_HEADER] = f"{_PIN_PREFIX}{peer.rewriter.view.pin}~{session}"
