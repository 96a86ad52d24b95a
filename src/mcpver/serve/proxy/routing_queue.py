"""The messages of a stdio client that wait while mcpver asks the server for a list."""

import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, Queue, SimpleQueue
from typing import TypeAlias

from mcpver.protocol.json_rpc import Frame
from mcpver.protocol.replies import INTERNAL_ERROR, RpcReply, make_error_reply
from mcpver.rewrite.server_lists import MayAskServer
from mcpver.serve.proxy.relay import RoutedMessage, encode_error
from mcpver.serve.proxy.upstream import Upstream
from mcpver.serve.runtime.internal_requests import build_internal_request
from mcpver.support.json_value import JsonObject

_MAX_QUEUED_MESSAGES = 1_000

# A client's message whose routing has to wait, with the request that it needs sent to the server first.
# The request is None if routing has not begun.
_QueuedMessage: TypeAlias = tuple[MayAskServer[RoutedMessage], tuple[str, JsonObject] | None]


class RoutingQueue:
    """Routes messages in order, asks the server for what each needs, and hands each to `forward`."""

    def __init__(self, upstream: Upstream, timeout: float, forward: Callable[[RoutedMessage], None]) -> None:
        self._upstream, self._timeout, self._forward = upstream, timeout, forward
        self._queued: Queue[_QueuedMessage] = Queue(_MAX_QUEUED_MESSAGES)
        self._replies: SimpleQueue[Frame] = SimpleQueue()
        self._loss_cause: str | None = None

    @property
    def is_busy(self) -> bool:
        """Whether any message waits."""
        return bool(self._queued.unfinished_tasks)

    def append(self, steps: MayAskServer[RoutedMessage]) -> None:
        """Routes a message after those that wait."""
        self._queued.put((steps, None))

    def route_now(self, steps: MayAskServer[RoutedMessage]) -> None:
        """Routes a message at once, unless it needs something from the server."""
        try:
            self._queued.put((steps, next(steps)))
        except StopIteration as end:
            self._forward(end.value)

    def run(self) -> None:
        """Routes the messages that wait.

        It needs its own thread, because the client may have to answer the server before the server answers us.
        """
        while True:
            steps, question = self._queued.get()
            try:
                question = question or next(steps)
                while True:
                    question = steps.send(self._ask(*question))
            except StopIteration as end:
                self._forward(end.value)
            finally:
                self._queued.task_done()

    def join(self) -> None:
        """Returns once no message waits."""
        self._queued.join()

    def on_reply(self, frame: Frame) -> None:
        """Takes the reply to a request of mcpver's own."""
        if self.is_busy:
            self._replies.put(frame)

    def on_loss(self, cause: str) -> None:
        """Stops asking, because the server is gone."""
        self._loss_cause = cause
        self._replies.put(Frame(encode_error(None, INTERNAL_ERROR, cause), None, "", True))

    def _ask(self, method: str, params: JsonObject) -> RpcReply:
        """Sends a request of mcpver's own, and waits for its reply."""
        request = build_internal_request(method, params)
        with suppress(Empty, ValueError):
            if not self._loss_cause:
                self._upstream.send(request.data, [request])
            deadline = time.monotonic() + self._timeout
            while not self._loss_cause:
                reply = self._replies.get(timeout=max(deadline - time.monotonic(), 0))
                if reply.id == request.id:
                    return {key: value for key, value in reply.body().items() if key in ("result", "error")}
        cause = self._loss_cause or f"the server did not answer {method}"
        return make_error_reply(INTERNAL_ERROR, f"mcpver: {cause}")
