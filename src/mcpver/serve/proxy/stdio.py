"""The proxy for a client on stdio. Its threads block, so a slow side slows the other and nothing piles up."""

import math
import select
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, Queue, SimpleQueue
from typing import IO, TypeAlias

from mcpver.protocol.json_rpc import (
    Frame,
    RequestId,
    UnreadableMessage,
    join_messages,
    parse_frames,
    read_lines,
)
from mcpver.protocol.replies import INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, RpcReply, make_error_reply
from mcpver.rewrite.rewriter import MayAskServer
from mcpver.serve.proxy.relay import RoutedMessage, encode_error, rewrite_server_message, route_client_message
from mcpver.serve.proxy.upstream import Upstream
from mcpver.serve.runtime.internal_requests import INTERNAL_ID_PREFIX, build_internal_request
from mcpver.serve.runtime.runtime import Exchange, Peer, Runtime
from mcpver.support.errors import McpverError
from mcpver.support.json_value import TOO_LARGE, JsonObject, as_object
from mcpver.support.recent_cache import RecentCache
from mcpver.transport.stdio import find_message_start

_TICK_SECONDS = 0.5
_QUICK_TICK_SECONDS = 0.02
_LAST_WORDS_SECONDS = 1
# Once nobody reads the output, the server may be silent for this long while it owes a reply.
PATIENCE_SECONDS = 5
_MAX_WAITING_PLANS = 1_000
_MAX_REMEMBERED_IDS = 1_000

# A plan, with the question that it has already put. None is for one that has not begun.
_WaitingPlan: TypeAlias = tuple[MayAskServer[RoutedMessage], tuple[str, JsonObject] | None]


class StdioProxy:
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
        self._pending: dict[RequestId, Exchange | None] = {}
        self._subscriptions: set[RequestId] = set()
        # A server may send a list although it was cancelled, and a pin must still filter that reply.
        self._cancelled: RecentCache[RequestId, Exchange] = RecentCache(_MAX_REMEMBERED_IDS)
        # The server's requests that the client has not answered.
        self._server_requests: RecentCache[RequestId, None] = RecentCache(_MAX_REMEMBERED_IDS)
        # Our own answers to parts of a batch, until the server answers the rest.
        self._held: dict[RequestId, list[bytes]] = {}
        self._plans: Queue[_WaitingPlan] = Queue(_MAX_WAITING_PLANS)
        self._replies: SimpleQueue[Frame] = SimpleQueue()
        self._writing = threading.Lock()
        # Held from when a request leaves `_pending` until its answer is written.
        self._answering = threading.RLock()
        self._last_activity = time.monotonic()
        self._has_hung_up = self._is_unfinished = self._has_write_failed = False
        self._loss: str | None = None
        self._is_over = threading.Event()

    def run(self) -> None:
        """Until the client has hung up, and has its answers. Raises McpverError if the server goes first."""
        self._upstream.start(self)
        has_ended = False
        try:
            # The reader may take requests, and a signal may come, before `start` returns.
            for task in (self._settle, self._read):
                threading.Thread(target=task, daemon=True).start()
            while not self._is_over.wait(_TICK_SECONDS) and not self._is_deserted():
                pass
            has_ended = True
        finally:
            cause = _run_to_its_end(partial(self._shut_down, gently=has_ended and self._has_hung_up))
        if cause:
            raise McpverError(cause)

    def _shut_down(self, *, gently: bool) -> str | None:
        """Gives the cause, if the server failed."""
        # First, because a client that has hung up will soon kill us.
        counting = threading.Thread(target=self._runtime.close_tallies)
        counting.start()
        cause = self._loss if self._is_unfinished or not self._has_hung_up else None
        try:
            return self._upstream.close(gently=gently) or cause
        finally:
            farewell = threading.Thread(
                target=self.on_loss, args=("the proxy is shutting down",), daemon=True
            )
            farewell.start()
            farewell.join(_LAST_WORDS_SECONDS)
            # The farewell is stuck if the client does not read.
            for exchange in filter(None, list(self._pending.values())):
                exchange.abandon()
            counting.join()
            self._runtime.close()

    def on_message(self, data: bytes | UnreadableMessage) -> None:
        if isinstance(data, UnreadableMessage):
            self._drop(data, f"the server sent a message of {TOO_LARGE}")
            return
        try:
            frames, is_batch = parse_frames(data)
        except ValueError:
            frames, is_batch = [], False
        if not any(frame.method or frame.is_reply for frame in frames):
            self._stray(data)
            return
        with self._answering:
            messages: list[bytes] = []
            for frame in frames:
                messages += self._received(frame)
            if len(messages) == len(frames) and all(
                new is old.data for new, old in zip(messages, frames, strict=True)
            ):
                self._write(data)
            elif messages:
                self._write(join_messages(messages, is_batch=is_batch or len(messages) > 1))

    def on_failure(self, key: RequestId, cause: str) -> None:
        if key in self._pending or str(key).startswith(INTERNAL_ID_PREFIX):
            self._answer_for_the_server(key, cause)

    def on_loss(self, cause: str) -> None:
        self._loss = self._loss or cause
        self._replies.put(Frame(encode_error(None, INTERNAL_ERROR, self._loss), None, "", True))
        self._plans.join()
        self._is_unfinished = self._is_reply_owed()
        for key in list(self._pending):
            self.on_failure(key, self._loss)
        # Another thread may be writing the last answer.
        with self._answering, self._writing:
            self._is_over.set()

    def _is_reply_owed(self) -> bool:
        return bool(self._plans.unfinished_tasks) or not set(self._pending) <= self._subscriptions

    def _is_silent_for(self, seconds: float) -> bool:
        return time.monotonic() - self._last_activity > seconds

    def _is_deserted(self) -> bool:
        """Nobody is left to take a reply, and the server has had its time to finish."""
        return self._is_silent_for(PATIENCE_SECONDS) and (
            self._has_write_failed or _has_no_reader(self._output)
        )

    def _read(self) -> None:
        try:
            for line in read_lines(self._input):
                self._last_activity = time.monotonic()
                if isinstance(line, UnreadableMessage):
                    self._refuse(line, INVALID_REQUEST, f"the message holds {TOO_LARGE}")
                elif not line.isspace():
                    self._take(line)
        finally:
            self._last_activity, self._has_hung_up = time.monotonic(), not self._loss
            self._finish_requests()

    def _finish_requests(self) -> None:
        """After the end of the input. Many servers drop their work when theirs ends, so it stays open for now."""
        self._wait_for_replies(self._timeout)
        self._plans.join()
        if self._is_reply_owed() and not self._loss:
            self._runtime.warn("the input has ended, and the server still owes a reply; waiting for it")
        self._upstream.hang_up()
        # On Windows, a client that is gone cannot be told from one that waits.
        self._wait_for_replies(PATIENCE_SECONDS if sys.platform == "win32" else math.inf)
        # Another thread may be writing the last answer. After a loss, that thread says when it is over.
        with self._answering:
            if not self._loss:
                self._is_over.set()

    def _wait_for_replies(self, most_silence: float) -> None:
        while self._is_reply_owed() and not self._loss and not self._is_silent_for(most_silence):
            # A call may be waiting for an answer that the client can no longer give.
            while self._server_requests:
                key, _ = self._server_requests.popitem()
                self._upstream.send(encode_error(key, INTERNAL_ERROR, "the client has hung up"), [])
            time.sleep(_QUICK_TICK_SECONDS)

    def _take(self, line: bytes) -> None:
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
        # Requests reach the server in the order in which they were sent. It may need a reply to get on.
        if self._plans.unfinished_tasks and not all(frame.is_reply for frame in frames):
            self._plans.put((steps, None))
            return
        try:
            self._plans.put((steps, next(steps)))
        except StopIteration as end:
            self._pass(end.value)

    def _settle(self) -> None:
        """In a thread of its own: the client may have to answer the server before the server answers us."""
        while True:
            steps, question = self._plans.get()
            try:
                question = question or next(steps)
                while True:
                    question = steps.send(self._ask(*question))
            except StopIteration as end:
                self._pass(end.value)
            finally:
                self._plans.task_done()

    def _ask(self, method: str, params: JsonObject) -> RpcReply:
        request = build_internal_request(method, params)
        with suppress(Empty, ValueError):
            if not self._loss:
                self._upstream.send(request.data, [request])
            while not self._loss:
                if (reply := self._replies.get(timeout=self._timeout)).id == request.id:
                    return {key: value for key, value in reply.body().items() if key in ("result", "error")}
        return make_error_reply(
            INTERNAL_ERROR, f"mcpver: {self._loss or f'the server did not answer {method}'}"
        )

    def _pass(self, passage: RoutedMessage) -> None:
        pending, awaited = self._pending, passage.awaited
        if not pending.keys().isdisjoint(awaited):
            self._refuse_all(
                passage.frames, passage.is_batch, INVALID_REQUEST, "this id is in use", passage.answers
            )
            return
        if awaited and len(pending) >= self._upstream.max_in_flight:
            cause = f"more than {self._upstream.max_in_flight:,} requests are in flight"
            self._refuse_all(passage.frames, passage.is_batch, INTERNAL_ERROR, cause, passage.answers)
            return
        passage.admit()
        if passage.answers and awaited:
            self._held |= dict.fromkeys(awaited, passage.answers)
        elif passage.answers:
            self._write(join_messages(passage.answers, is_batch=passage.is_batch))
        # What never reaches the server is no call to record.
        pending.update(dict.fromkeys(awaited) if self._loss else awaited)
        if self._loss:
            for key in awaited:
                self.on_failure(key, self._loss)
        elif passage.data:
            self._upstream.send(passage.data, passage.frames)
            for frame in passage.frames:
                if frame.method == "notifications/cancelled":
                    self._cancel(frame)
                elif frame.method == "subscriptions/listen" and frame.id is not None:
                    self._subscriptions = {key for key in self._subscriptions if key in pending} | {frame.id}

    def _cancel(self, frame: Frame) -> None:
        with suppress(ValueError, KeyError, TypeError):
            key = as_object(frame.body().get("params"))["requestId"]
            exchange = self._pending.pop(key)
            if exchange and exchange.plan.call:
                exchange.abandon()
            elif exchange:
                self._cancelled.store(key, exchange)
            if answers := self._release(key):
                self._write(join_messages(answers, is_batch=True))

    def _received(self, frame: Frame) -> list[bytes]:
        key = frame.id
        if not frame.is_reply or key is None:
            if key is not None:
                self._server_requests.store(key, None)
            return [rewrite_server_message(self._runtime, self._peer, frame, None)]
        if isinstance(key, str) and key not in self._pending:
            if key.startswith(INTERNAL_ID_PREFIX):
                self._replies.put(frame)
                return []
            # Some servers echo a number as a string.
            key = int(key) if key.isdecimal() and len(key) < 30 else key
        self._last_activity = time.monotonic()
        cancelled = self._cancelled.pop(key, None)
        exchange = self._pending.pop(key, cancelled)
        return [rewrite_server_message(self._runtime, self._peer, frame, exchange), *self._release(key)]

    def _release(self, key: RequestId) -> list[bytes]:
        held = self._held.pop(key, [])
        answers = held.copy()
        held.clear()
        return answers

    def _answer_for_the_server(self, key: RequestId, cause: str) -> None:
        data = encode_error(key, INTERNAL_ERROR, cause)
        if str(key).startswith(INTERNAL_ID_PREFIX):
            self._replies.put(Frame(data, key, "", True))
            return
        with self._answering, suppress(KeyError):
            # Of two threads, only one gets to answer.
            if exchange := self._pending.pop(key):
                exchange.abandon()
            answers = self._release(key)
            self._write(join_messages([data, *answers], is_batch=bool(answers)))

    def _stray(self, line: bytes) -> None:
        """Stdout carries only protocol."""
        start, remnant = find_message_start(line), UnreadableMessage.of(line, line)
        if start > 0 and b'"jsonrpc"' in line:
            self._log(line[:start].decode(errors="replace"))
            self.on_message(line[start:])
        elif remnant.is_reply and b'"jsonrpc"' in line:
            self._drop(remnant, "the server sent a reply that is not JSON, or is nested too deep")
        elif not line.isspace():
            self._log(line[:4096].decode(errors="replace").rstrip())

    def _drop(self, remnant: UnreadableMessage, cause: str) -> None:
        self._runtime.warn(cause)
        if remnant.id is not None and remnant.is_reply:
            self.on_failure(remnant.id, cause)
        elif remnant.id is not None:
            data = encode_error(remnant.id, INVALID_REQUEST, cause)
            # Not from this thread: the server may be waiting for it to read.
            threading.Thread(target=self._upstream.send, args=(data, []), daemon=True).start()
        elif remnant.is_reply and len(keys := self._pending.keys() - self._subscriptions) == 1:
            self.on_failure(keys.pop(), cause)
        elif remnant.is_reply and keys:
            # Some request would wait for ever, and nothing says which.
            self.on_loss(cause)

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
        with self._writing:
            try:
                self._output.write(data if data.endswith(b"\n") else data + b"\n")
                self._output.flush()
            except OSError:
                # The calls in flight still get their time to finish, and to be recorded.
                self._has_hung_up = self._has_write_failed = True
            else:
                self._last_activity = time.monotonic()


def _run_to_its_end(work: Callable[[], str | None]) -> str | None:
    """A signal that comes meanwhile takes effect afterwards. Clients send one soon after they hang up."""
    outcomes: list[str | None] = []
    is_done = threading.Event()

    def run() -> None:
        try:
            outcomes.append(work())
        finally:
            is_done.set()

    # Only the main thread is interrupted.
    threading.Thread(target=run, daemon=False).start()
    try:
        is_done.wait()
    finally:
        is_done.wait()
    return outcomes[0] if outcomes else "the proxy could not shut down cleanly"


def _has_no_reader(stream: IO[bytes]) -> bool:
    if sys.platform == "win32":
        return False
    poll = select.poll()
    poll.register(stream, select.POLLOUT)
    return any(events & (select.POLLHUP | select.POLLERR) for _, events in poll.poll(0))
