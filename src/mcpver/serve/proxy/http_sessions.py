"""Legacy sessions behind an HTTP proxy.

A session's pin travels in its id, so that it holds on another replica, after a restart, and on a server
that keeps no sessions.
"""

from collections.abc import Mapping

from multidict import CIMultiDict

from mcpver.protocol.json_rpc import RequestId
from mcpver.rewrite.rewriter import Rewriter
from mcpver.serve.runtime.callers import clean_label
from mcpver.serve.runtime.runtime import Exchange, Peer, Runtime
from mcpver.support.recent_cache import RecentCache

SESSION = "mcp-session-id"
_PINNED = "mcpver-pin~"
_MAX_REMEMBERED = 10_000


class HttpSessions:
    def __init__(self, runtime: Runtime) -> None:
        self._main = runtime.main
        self._pins = {pinned.view.pin: pinned for _, pinned in runtime.client_pins}
        self._clients: RecentCache[str, str] = RecentCache(_MAX_REMEMBERED)
        # Requests whose reply may come on a resumed stream.
        self.resumable: RecentCache[tuple[str, RequestId], Exchange] = RecentCache(_MAX_REMEMBERED)

    def peer_of(
        self, rewriter: Rewriter, given: Mapping[str, str], upstream: CIMultiDict[str]
    ) -> Peer | None:
        """Puts the server's own id into `upstream`. None for a session whose pin is no longer served."""
        session = given.get(SESSION, "")
        if session.startswith(_PINNED):
            pin, _, session = session.removeprefix(_PINNED).partition("~")
            if pin not in self._pins:
                return None
            rewriter = self._pins[pin] if rewriter is self._main else rewriter
            del upstream[SESSION]
            upstream.update({SESSION: session} if session else {})
        client = self._clients.get(session) or clean_label(given.get("user-agent", "").partition("/")[0])
        return Peer(rewriter=rewriter, client=client, session=session, headers=given)

    def name_in(self, response: CIMultiDict[str], peer: Peer, *, is_handshake: bool) -> None:
        session = response.get(SESSION, "")
        if is_handshake and session:
            peer.session = session
            self._clients.store(session, peer.client)
        if (session or is_handshake) and peer.rewriter in self._pins.values():
            response[SESSION] = f"{_PINNED}{peer.rewriter.view.pin}~{session}"
