"""Applies the runtime to raw messages, for both proxies. A message that is not changed keeps its bytes."""

from msgspec import Struct

from mcpver.protocol.json_rpc import Frame, RequestId, encode_reply, join_messages, parse_frames
from mcpver.protocol.replies import INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, make_error_reply
from mcpver.rewrite.server_lists import MayAskServer
from mcpver.serve.proxy.ambiguity import AmbiguousError, check_unambiguous
from mcpver.serve.runtime.runtime import METHODS, TASK_NOTIFICATIONS, Exchange, Peer, Runtime
from mcpver.support.json_value import as_object, encode_json

MAX_BATCH = 1_000
_LIST_CHANGES = ("notifications/tools/list_changed", "notifications/prompts/list_changed")


class RoutedMessage(Struct):
    """A client's message or batch, split into what goes to the server and what mcpver answers itself."""

    is_batch: bool
    # For the server.
    frames: list[Frame] = []
    data: bytes | None = None
    # The requests among those frames, by id.
    awaited: dict[RequestId, Exchange | None] = {}
    # mcpver's own answers, for the client.
    answers: list[bytes] = []
    exchanges: list[Exchange] = []

    def admit(self) -> None:
        """Counts its calls, once it is clear that the server did not reject the caller's credentials."""
        for exchange in self.exchanges:
            exchange.admit()


def encode_error(key: RequestId | None, code: int, cause: str) -> bytes:
    """Encodes an error reply that says it comes from mcpver."""
    return encode_reply(key, make_error_reply(code, f"mcpver: {cause}"))


def route_client_message(
    runtime: Runtime, peer: Peer, data: bytes, frames: list[Frame], is_batch: bool
) -> MayAskServer[RoutedMessage]:
    """Rewrites a client's message or batch, and decides which parts of it reach the server."""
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
    routed = RoutedMessage(is_batch)
    for frame in frames:
        if not (frame.method or frame.is_reply):
            routed.answers.append(encode_error(frame.id, INVALID_REQUEST, "this is no JSON-RPC message"))
        elif frame.is_request and frame.id in routed.awaited:
            routed.answers.append(encode_error(frame.id, INVALID_REQUEST, "this id is in use"))
        elif frame.method in METHODS:
            yield from _route_request(runtime, peer, frame, routed)
        else:
            _forward(routed, frame, None)
    if routed.frames == frames:
        routed.data = data
    elif routed.frames:
        routed.data = join_messages([frame.data for frame in routed.frames], is_batch=is_batch)
    return routed


def rewrite_server_message(runtime: Runtime, peer: Peer, frame: Frame, exchange: Exchange | None) -> bytes:
    """Returns one message of the server's as the client gets it."""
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
            if params := runtime.on_task_notification(peer, as_object(body.get("params"))):
                return encode_json(body | {"params": params}, sort=False)
    except (ValueError, TypeError, RecursionError):
        if exchange and exchange.handling.result_conversion:
            cause = "the call did run, but the server's reply cannot be read, and so cannot be converted"
            return encode_error(frame.id, INTERNAL_ERROR, cause)
        # A result is worth more than its notice. A list that was not filtered would show what a pin hides.
        if exchange and not exchange.handling.call and peer.rewriter.view.hides_names:
            return encode_error(frame.id, INTERNAL_ERROR, "the server's reply cannot be read")
    return frame.data


def _refuse_all(frames: list[Frame], is_batch: bool, cause: str) -> RoutedMessage:
    keys = [frame.id for frame in frames if frame.is_request] or [None]
    return RoutedMessage(is_batch, answers=[encode_error(key, INVALID_REQUEST, cause) for key in keys])


def _route_request(runtime: Runtime, peer: Peer, frame: Frame, routed: RoutedMessage) -> MayAskServer[None]:
    try:
        body = frame.body()
        params = as_object(body.get("params"))
        exchange = yield from runtime.begin_exchange(
            peer, frame.method, params, is_only_client=peer.headers is None
        )
        handling = exchange.handling
        data = (
            frame.data
            if handling.params is None
            else encode_json(body | {"params": handling.params}, sort=False)
        )
    except (ValueError, RecursionError):
        routed.answers.append(
            encode_error(frame.id, PARSE_ERROR, "the request is not UTF-8, or is nested too deep")
        )
        return
    except Exception as error:
        # The error's own text may quote the server.
        cause = f"{frame.method} could not be handled ({type(error).__name__}), so it is refused"
        runtime.warn(cause)
        routed.answers.append(encode_error(frame.id, INTERNAL_ERROR, cause))
        return
    routed.exchanges.append(exchange)
    if handling.answer is None:
        _forward(routed, Frame(data, frame.id, frame.method, False), exchange)
    elif frame.is_request:
        routed.answers.append(encode_reply(frame.id, handling.answer))


def _forward(routed: RoutedMessage, frame: Frame, exchange: Exchange | None) -> None:
    routed.frames.append(frame)
    if frame.method and frame.id is not None:
        routed.awaited[frame.id] = exchange
