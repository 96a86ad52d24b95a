"""The proxy for a client on stdio. Its threads block, so a slow side slows the other and nothing piles up."""

import math
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO

from mcpver.protocol.json_rpc import (
    Frame,
    RequestId,
    UnreadableMessage,
    join_messages,
    parse_frames,
    read_lines,
)
from mcpver.protocol.replies import INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR
from mcpver.serve.proxy.relay import RoutedMessage, encode_error, rewrite_server_message, route_client_message
from mcpver.serve.proxy.routing_queue import RoutingQueue
from mcpver.serve.proxy.shutdown import has_no_reader, run_uninterrupted
from mcpver.serve.proxy.upstream import Upstream
from mcpver.serve.runtime.internal_requests import is_internal_id
from mcpver.serve.runtime.runtime import Exchange, Peer, Runtime
from mcpver.support.errors import McpverError
from mcpver.support.json_value import TOO_LARGE, as_object
from mcpver.support.recent_cache import RecentCache
from mcpver.transport.stdio import find_message_start

_POLL_SECONDS = 0.5
_QUICK_POLL_SECONDS = 0.02
_FINAL_ERRORS_SECONDS = 1
# Once nobody reads the output, the server may be silent for this long while it owes a reply.
PATIENCE_SECONDS = 5
_MAX_REMEMBERED_IDS = 1_000


class StdioProxy:
    """Relays messages between one client on stdio and a server.

    One thread reads the client, one routes the messages that need a list from the server first, and the
    upstream calls `on_message`, `on_failure` and `on_loss` from its own threads.
    """

    def __init__(
        self,
        runtime: Runtime,
        upstream: Upstream,
        streams: tuple[IO[bytes], IO[bytes]],
        timeout: float,
        log: Callable[[str], None],
    ) -> None:
        self._runtime, self._upstream, self._timeout, self._log = runtime, upstream, timeout, log
        self._input, self._output = streams
        self._peer = Peer(rewriter=runtime.main)
        # The client's requests that the server has not answered.
        self._pending: dict[RequestId, Exchange | None] = {}
        self._subscriptions: set[RequestId] = set()
        # A server may send a list although it was cancelled, and a pin must still filter that reply.
        self._cancelled: RecentCache[RequestId, Exchange | None] = RecentCache(_MAX_REMEMBERED_IDS)
        # The server's requests that the client has not answered.
        self._server_requests: RecentCache[RequestId, None] = RecentCache(_MAX_REMEMBERED_IDS)
        # Our own answers to parts of a batch, until the server answers the rest.
        self._held_answers: dict[RequestId, list[bytes]] = {}
        self._routing = RoutingQueue(upstream, timeout, self._forward)
        self._write_lock = threading.Lock()
        # Held from when a request leaves `_pending` until its answer is written.
        self._answer_lock = threading.RLock()
        self._last_activity = time.monotonic()
        self._has_hung_up = self._is_unfinished = self._has_write_failed = False
        self._loss_cause: str | None = None
        self._is_over = threading.Event()

    def run(self) -> None:
        """Serves until the client has hung up and has its answers. Raises McpverError if the server ends first."""
        self._upstream.start(self)
        has_ended = False
        try:
            # The reader may take requests, and a signal may come, before `start` returns.
            for task in self._list_tasks():
                threading.Thread(target=task, daemon=True).start()
            while not self._is_over.wait(_POLL_SECONDS) and not self._is_client_gone():
                pass
            has_ended = True
        finally:
            cause = run_uninterrupted(partial(self._shut_down, gently=has_ended and self._has_hung_up))
        if cause:
            raise McpverError(cause)

    def _list_tasks(self) -> list[Callable[[], None]]:
        """Lists what runs in a thread of its own."""
        return [self._routing.run, self._read_client]

    def _shut_down(self, *, gently: bool) -> str | None:
        """Stops the server and writes out counts and recordings. Returns the cause if the server failed."""
        # First, because a client that has hung up will soon kill us.
        counting = threading.Thread(target=self._runtime.close_counters)
        counting.start()
        cause = self._loss_cause if self._is_unfinished or not self._has_hung_up else None
        try:
            return self._upstream.close(gently=gently) or cause
        finally:
            final_errors = threading.Thread(
                target=self.on_loss, args=("the proxy is shutting down",), daemon=True
            )
            final_errors.start()
            final_errors.join(_FINAL_ERRORS_SECONDS)
            # That thread is stuck if the client does not read.
            for exchange in filter(None, list(self._pending.values())):
                exchange.abandon()
            counting.join()
            self._runtime.close()

    def on_message(self, data: bytes | UnreadableMessage) -> None:
        """Passes one message or batch from the server on to the client."""
        if isinstance(data, UnreadableMessage):
            self._drop_server_message(data, f"the server sent a message of {TOO_LARGE}")
            return
        try:
            frames, is_batch = parse_frames(data)
        except ValueError:
            frames, is_batch = [], False
        if not any(frame.method or frame.is_reply for frame in frames):
            self._on_stray_output(data)
            return
        with self._answer_lock:
            messages: list[bytes] = []
            for frame in frames:
                messages += self._on_server_frame(frame)
            if messages == [frame.data for frame in frames]:
                self._write(data)
            elif messages:
                self._write(join_messages(messages, is_batch=is_batch or len(messages) > 1))

    def on_failure(self, key: RequestId, cause: str) -> None:
        """Answers one request with an error, because the server will not answer it."""
        if key in self._pending or is_internal_id(key):
            self._answer_for_the_server(key, cause)

    def on_loss(self, cause: str) -> None:
        """Answers every open request with an error, because the server is gone, and ends the run."""
        self._loss_cause = self._loss_cause or cause
        self._routing.on_loss(self._loss_cause)
        self._routing.join()
        self._is_unfinished = self._is_reply_owed()
        for key in list(self._pending):
            self.on_failure(key, self._loss_cause)
        # Another thread may be writing the last answer.
        with self._answer_lock, self._write_lock:
            self._is_over.set()

    def _is_reply_owed(self) -> bool:
        return self._routing.is_busy or not set(self._pending) <= self._subscriptions

    def _is_silent_for(self, seconds: float) -> bool:
        return time.monotonic() - self._last_activity > seconds

    def _is_client_gone(self) -> bool:
        """Whether nobody is left to take a reply, and the server has had its time to finish."""
        return self._is_silent_for(PATIENCE_SECONDS) and (
            self._has_write_failed or has_no_reader(self._output)
        )

    def _read_client(self) -> None:
        try:
            for line in read_lines(self._input):
                self._last_activity = time.monotonic()
                if isinstance(line, UnreadableMessage):
                    self._refuse(line, INVALID_REQUEST, f"the message holds {TOO_LARGE}")
                elif not line.isspace():
                    self._on_client_line(line)
        finally:
            self._last_activity, self._has_hung_up = time.monotonic(), not self._loss_cause
            self._finish_requests()

    def _finish_requests(self) -> None:
        """Waits for the open requests after the client's input has ended.

        The server's input stays open meanwhile, because many servers drop their work when it closes.
        """
        self._wait_for_replies(self._timeout)
        self._routing.join()
        if self._is_reply_owed() and not self._loss_cause:
            self._runtime.warn("the input has ended, and the server still owes a reply; waiting for it")
        self._upstream.hang_up()
        # On Windows, a client that is gone cannot be told from one that waits.
        self._wait_for_replies(PATIENCE_SECONDS if sys.platform == "win32" else math.inf)
        # Another thread may be writing the last answer. After a loss, that thread says when it is over.
        with self._answer_lock:
            if not self._loss_cause:
                self._is_over.set()

    def _wait_for_replies(self, max_silent_seconds: float) -> None:
        while self._is_reply_owed() and not self._loss_cause and not self._is_silent_for(max_silent_seconds):
            # A call may be waiting for an answer that the client can no longer give.
            while self._server_requests:
                key, _ = self._server_requests.popitem()
                self._upstream.send(encode_error(key, INTERNAL_ERROR, "the client has hung up"), [])
            time.sleep(_QUICK_POLL_SECONDS)

    def _on_client_line(self, line: bytes) -> None:
        try:
            frames, is_batch = parse_frames(line)
        except ValueError:
            self._refuse(
                UnreadableMessage.of(line, line),
                PARSE_ERROR,
                "the message is not JSON, or is nested too deep",
            )
            return
        steps = route_client_message(self._runtime, self._peer, line, frames, is_batch)
        for frame in frames:
            if frame.is_reply and frame.id is not None:
                self._server_requests.pop(frame.id, None)
        if self._routing.is_busy and not all(map(self._may_overtake, frames)):
            self._routing.append(steps)
        else:
            self._routing.route_now(steps)

    def _may_overtake(self, frame: Frame) -> bool:
        """Tells whether a message may pass those that wait for a list.

        Requests keep their order. But to get on, a server may need a reply, or to hear that a call is cancelled.
        """
        return frame.is_reply or _find_cancelled_id(frame) in self._pending

    def _forward(self, routed: RoutedMessage) -> None:
        pending, awaited = self._pending, routed.awaited
        if not pending.keys().isdisjoint(awaited):
            self._refuse_all(
                routed.frames, routed.is_batch, INVALID_REQUEST, "this id is in use", routed.answers
            )
            return
        if awaited and len(pending) >= self._upstream.max_in_flight:
            cause = f"more than {self._upstream.max_in_flight:,} requests are in flight"
            self._refuse_all(routed.frames, routed.is_batch, INTERNAL_ERROR, cause, routed.answers)
            return
        routed.admit()
        if routed.answers and awaited:
            self._held_answers |= dict.fromkeys(awaited, routed.answers)
        elif routed.answers:
            self._write(join_messages(routed.answers, is_batch=routed.is_batch))
        # What never reaches the server is no call to record.
        pending.update(dict.fromkeys(awaited) if self._loss_cause else awaited)
        if self._loss_cause:
            for key in awaited:
                self.on_failure(key, self._loss_cause)
        elif routed.data:
            self._send(routed.data, routed.frames)

    def _send(self, data: bytes, frames: list[Frame]) -> None:
        """Sends a message. It notes cancellations and subscriptions, for which the server owes no reply."""
        self._upstream.send(data, frames)
        for frame in frames:
            if frame.method == "notifications/cancelled":
                self._cancel(frame)
            elif frame.method == "subscriptions/listen" and frame.id is not None:
                self._subscriptions = {key for key in self._subscriptions if key in self._pending} | {
                    frame.id
                }

    def _cancel(self, frame: Frame) -> None:
        key = _find_cancelled_id(frame)
        if key is None:
            return
        with suppress(KeyError):
            exchange = self._pending.pop(key)
            if exchange and exchange.handling.call:
                exchange.abandon()
                exchange = None
            self._cancelled.store(key, exchange)
            if answers := self._release(key):
                self._write(join_messages(answers, is_batch=True))

    def _on_server_frame(self, frame: Frame) -> list[bytes]:
        """Returns the messages that the client gets for one frame from the server."""
        key = frame.id
        if not frame.is_reply or key is None:
            if key is not None:
                self._server_requests.store(key, None)
            return [rewrite_server_message(self._runtime, self._peer, frame, None)]
        if isinstance(key, str) and key not in self._pending:
            if is_internal_id(key):
                self._routing.on_reply(frame)
                return []
            # Some servers echo a number as a string.
            key = int(key) if key.isdecimal() and len(key) < 30 else key
        self._last_activity = time.monotonic()
        cancelled = self._cancelled.pop(key, None)
        exchange = self._pending.pop(key, cancelled)
        return [rewrite_server_message(self._runtime, self._peer, frame, exchange), *self._release(key)]

    def _release(self, key: RequestId) -> list[bytes]:
        """Takes the answers held for this request's batch. The batch shares one list, so they are sent once."""
        held = self._held_answers.pop(key, [])
        answers = held.copy()
        held.clear()
        return answers

    def _answer_for_the_server(self, key: RequestId, cause: str) -> None:
        data = encode_error(key, INTERNAL_ERROR, cause)
        if is_internal_id(key):
            self._routing.on_reply(Frame(data, key, "", True))
            return
        with self._answer_lock, suppress(KeyError):
            # Of two threads, only one gets to answer.
            if exchange := self._pending.pop(key):
                exchange.abandon()
            answers = self._release(key)
            self._write(join_messages([data, *answers], is_batch=bool(answers)))

    def _on_stray_output(self, line: bytes) -> None:
        """Logs what the server printed outside the protocol, and passes on any message on the same line."""
        start, remnant = find_message_start(line), UnreadableMessage.of(line, line)
        if start > 0 and b'"jsonrpc"' in line:
            self._log(line[:start].decode(errors="replace"))
            self.on_message(line[start:])
        elif remnant.is_reply and b'"jsonrpc"' in line:
            self._drop_server_message(
                remnant, "the server sent a reply that is not JSON, or is nested too deep"
            )
        elif not line.isspace():
            self._log(line[:4096].decode(errors="replace").rstrip())

    def _drop_server_message(self, remnant: UnreadableMessage, cause: str) -> None:
        """Drops a message that cannot be read, and fails the request that would wait for it."""
        self._runtime.warn(cause)
        if remnant.id is not None and remnant.is_reply:
            self.on_failure(remnant.id, cause)
        elif remnant.id is not None:
            self._refuse_server_request(remnant.id, cause)
        elif remnant.is_reply and len(keys := self._pending.keys() - self._subscriptions) == 1:
            self.on_failure(keys.pop(), cause)
        elif remnant.is_reply and keys:
            # Some request would wait for ever, and nothing says which.
            self.on_loss(cause)

    def _refuse_server_request(self, key: RequestId, cause: str) -> None:
        data = encode_error(key, INVALID_REQUEST, cause)
        # Not from this thread: the server may be waiting for it to read.
        threading.Thread(target=self._upstream.send, args=(data, []), daemon=True).start()

    def _refuse(self, remnant: UnreadableMessage, code: int, cause: str) -> None:
        if remnant.is_reply and remnant.id is not None:
            self._upstream.send(encode_error(remnant.id, code, cause), [])
        else:
            self._write(encode_error(remnant.id, code, cause))

    def _refuse_all(
        self, frames: list[Frame], is_batch: bool, code: int, cause: str, others: list[bytes] | None = None
    ) -> None:
        if errors := [encode_error(frame.id, code, cause) for frame in frames if frame.is_request]:
            self._write(join_messages(errors + (others or []), is_batch=is_batch))

    def _write(self, data: bytes) -> None:
        with self._write_lock:
            try:
                self._output.write(data if data.endswith(b"\n") else data + b"\n")
                self._output.flush()
            except OSError:
                # The calls in flight still get their time to finish, and to be recorded.
                self._has_hung_up = self._has_write_failed = True
            else:
                self._last_activity = time.monotonic()


def _find_cancelled_id(frame: Frame) -> RequestId | None:
    if frame.method != "notifications/cancelled":
        return None
    try:
        key = as_object(frame.body().get("params")).get("requestId")
    except ValueError:
        return None
    return key if isinstance(key, RequestId) else None
