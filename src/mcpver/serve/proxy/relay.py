"""The runtime, applied to bytes. A message that it does not change keeps its own."""

from msgspec import Struct

from mcpver.protocol.json_rpc import Frame, RequestId, encode_reply, join_messages, parse_frames
from mcpver.protocol.replies import INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, make_error_reply
from mcpver.rewrite.rewriter import MayAskServer
from mcpver.serve.proxy.ambiguity import AmbiguousError, check_unambiguous
from mcpver.serve.runtime.runtime import METHODS, TASK_NOTIFICATIONS, Exchange, Peer, Runtime
from mcpver.support.json_value import as_object, encode_json

MAX_BATCH = 1_000
_LIST_CHANGES = ("notifications/tools/list_changed", "notifications/prompts/list_changed")


class RoutedMessage(Struct):
    """What becomes of one message, or batch, of a client's."""

    is_batch: bool
    # For the server.
    frames: list[Frame] = []
    data: bytes | None = None
    # The requests among them.
    awaited: dict[RequestId, Exchange | None] = {}
    # For the client.
    answers: list[bytes] = []
    exchanges: list[Exchange] = []

    def admit(self) -> None:
        for exchange in self.exchanges:
            exchange.admit()


def encode_error(key: RequestId | None, code: int, cause: str) -> bytes:
    return encode_reply(key, make_error_reply(code, f"mcpver: {cause}"))


def route_client_message(
    runtime: Runtime, peer: Peer, data: bytes, frames: list[Frame], is_batch: bool
) -> MayAskServer[RoutedMessage]:
    if is_batch and not 0 < len(frames) <= MAX_BATCH:
        return RoutedMessage(
            False, answers=[encode_error(None, INVALID_REQUEST, f"a batch holds 1 to {MAX_BATCH:,} messages")]
        )
    # A batch may hold the handshake that pins its other messages.
    if peer.rewriter.view.hides_names or (is_batch and runtime.client_pins):
        try:
            check_unambiguous(data)
        except AmbiguousError as error:
            return _refuse_all(frames, is_batch, str(error))
        # It is only white space to JSON, but some servers end a line at it, and would find a message inside.
        if b"\r" in data:
            data = data.replace(b"\r", b" ")
            frames, _ = parse_frames(data)
    passage = RoutedMessage(is_batch)
    for frame in frames:
        if not (frame.method or frame.is_reply):
            passage.answers.append(encode_error(frame.id, INVALID_REQUEST, "this is no JSON-RPC message"))
        elif frame.is_request and frame.id in passage.awaited:
            passage.answers.append(encode_error(frame.id, INVALID_REQUEST, "this id is in use"))
        elif frame.method in METHODS:
            yield from _planned(runtime, peer, frame, passage)
        else:
            _forward(passage, frame, None)
    if passage.frames:
        is_untouched = len(frames) == len(passage.frames) and all(map(_is_same, frames, passage.frames))
        passage.data = (
            data if is_untouched else join_messages([f.data for f in passage.frames], is_batch=is_batch)
        )
    return passage


def rewrite_server_message(runtime: Runtime, peer: Peer, frame: Frame, exchange: Exchange | None) -> bytes:
    """One message of the server's, as the client gets it."""
    try:
        if exchange and exchange.needs_reply:
            body = frame.light_body()
            if edited := exchange.on_reply(body):
                rest = {key: value for key, value in body.items() if key not in ("result", "error")}
                return encode_json(rest | edited, sort=False)
        elif frame.method in _LIST_CHANGES:
            peer.rewriter.known.forget()
        elif frame.method in TASK_NOTIFICATIONS and runtime.tasks:
            body = frame.body()
            if params := runtime.on_task_news(peer, as_object(body.get("params"))):
                return encode_json(body | {"params": params}, sort=False)
    except (ValueError, TypeError, RecursionError):
        # A result is worth more than its notice. A list that was not filtered would show what a pin hides.
        if exchange and not exchange.plan.call and peer.rewriter.view.hides_names:
            return encode_error(frame.id, INTERNAL_ERROR, "the server's reply cannot be read")
    return frame.data


def _refuse_all(frames: list[Frame], is_batch: bool, cause: str) -> RoutedMessage:
    keys = [frame.id for frame in frames if frame.is_request] or [None]
    return RoutedMessage(is_batch, answers=[encode_error(key, INVALID_REQUEST, cause) for key in keys])


def _planned(runtime: Runtime, peer: Peer, frame: Frame, passage: RoutedMessage) -> MayAskServer[None]:
    try:
        body = frame.body()
        params = as_object(body.get("params"))
        exchange = yield from runtime.begin(peer, frame.method, params, is_alone=peer.headers is None)
        plan = exchange.plan
        data = frame.data if plan.params is None else encode_json(body | {"params": plan.params}, sort=False)
    except (ValueError, RecursionError):
        passage.answers.append(
            encode_error(frame.id, PARSE_ERROR, "the request is not UTF-8, or is nested too deep")
        )
        return
    passage.exchanges.append(exchange)
    if plan.answer is None:
        _forward(passage, Frame(data, frame.id, frame.method, False), exchange)
    elif frame.is_request:
        passage.answers.append(encode_reply(frame.id, plan.answer))


def _forward(passage: RoutedMessage, frame: Frame, exchange: Exchange | None) -> None:
    passage.frames.append(frame)
    if frame.method and frame.id is not None:
        passage.awaited[frame.id] = exchange


def _is_same(given: Frame, forwarded: Frame) -> bool:
    return given.data is forwarded.data
