"""The guard for a client on stdio."""

from collections.abc import Callable
from functools import cached_property

from mcpver.protocol.json_rpc import Frame, RequestId
from mcpver.serve.proxy.guarded.announcements import CHECK_SECONDS, Announcer
from mcpver.serve.proxy.guarded.screen import Screen, match_id
from mcpver.serve.proxy.stdio import StdioProxy
from mcpver.serve.runtime.internal_requests import is_internal_id


class GuardedStdioProxy(StdioProxy):
    """A stdio proxy that screens the server's messages, and announces changes of the lock."""

    # A legacy client has one from its handshake on. A modern client has subscriptions.
    _announcer: Announcer | None = None

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self._runtime, self._peer)

    def _list_tasks(self) -> list[Callable[[], None]]:
        return [*super()._list_tasks(), self._announce_changes]

    def _announce_changes(self) -> None:
        while not self._is_over.wait(CHECK_SECONDS):
            with self._answer_lock:
                self._forget_ended_subscriptions()
                due = self._screen.take_due()
                if self._announcer:
                    due += self._announcer.take_due()
                for notification in due:
                    self._write(notification)

    def _forget_ended_subscriptions(self) -> None:
        for key in list(self._screen.subscriptions):
            if key not in self._pending:
                del self._screen.subscriptions[key]

    def _send(self, data: bytes, frames: list[Frame]) -> None:
        self._screen.note_requests(frames)
        super()._send(data, frames)

    def _on_server_frame(self, frame: Frame) -> list[bytes]:
        if frame.method:
            return self._on_unasked(frame)
        if frame.is_reply and is_internal_id(frame.id):
            self._routing.on_reply(frame)
            return []
        key = match_id(frame.id, self._pending) if frame.is_reply else None
        if key is not None:
            return self._on_reply(frame, key)
        # A reply may cross the cancellation of its request.
        if frame.id not in self._cancelled:
            self._screen.note_dropped()
        return []

    def _on_unasked(self, frame: Frame) -> list[bytes]:
        messages = self._screen.pass_unasked(frame)
        if frame.id is not None and messages:
            self._server_requests.store(frame.id, None)
        elif frame.id is not None:
            self._refuse_server_request(frame.id, "this request is withheld from the client")
        return messages

    def _on_reply(self, frame: Frame, key: RequestId) -> list[bytes]:
        if (messages := self._screen.take_over(frame, key)) is not None:
            return messages
        try:
            exchange = self._pending.pop(key)
        except KeyError:
            # The client has just cancelled it.
            return []
        reply = self._screen.pass_reply(frame, key, exchange)
        if self._announcer is None and self._screen.capabilities is not None:
            rewriter = self._peer.rewriter
            self._announcer = Announcer(rewriter, self._screen.capabilities, rewriter.count_own_changes())
        return [reply, *self._release(key)]
