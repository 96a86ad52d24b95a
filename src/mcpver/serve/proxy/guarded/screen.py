"""Lets a server's message through only in an envelope that the guard has written itself.

The guard answers lists itself, so a server can show one only by posing as that answer: with the list's id in a
reply that nobody asked it for, or in a message that the client reads differently than the guard does. A new
envelope has one id, the client's own, and no second reading.
"""

from collections.abc import Container, Iterable

import msgspec
from msgspec import Raw, Struct

from mcpver.protocol.json_rpc import Frame, RequestId
from mcpver.protocol.replies import INTERNAL_ERROR
from mcpver.serve.proxy.guarded.announcements import ACKNOWLEDGED, Subscription, read_subscription_id
from mcpver.serve.proxy.relay import encode_error, rewrite_server_message
from mcpver.serve.runtime.runtime import Exchange, Peer, Runtime
from mcpver.support.json_value import JsonObject, as_object, encode_json

# With these, a server shows its text to the model or the user without being asked.
_UNASKED_TEXT_METHODS = ("sampling/createMessage", "elicitation/create", "notifications/message")
_MAX_ID_DIGITS = 30
_NULL = Raw(b"null")


class _Parts(Struct):
    """What a message carries, as bytes. A part that it lacks is empty."""

    params: Raw = Raw()
    result: Raw = Raw()
    error: Raw = Raw()


_decode_parts = msgspec.json.Decoder(_Parts).decode


class Screen:
    """Screens what the server sends on one stdio connection, or in one HTTP response."""

    def __init__(self, runtime: Runtime, peer: Peer) -> None:
        self._runtime, self._peer = runtime, peer
        self.subscriptions: dict[RequestId, Subscription] = {}
        # Those of the last legacy handshake, as the client got them.
        self.capabilities: JsonObject | None = None
        self._handshake_id: RequestId | None = None
        self._has_warned = False

    def note_requests(self, frames: Iterable[Frame]) -> None:
        """Notes the handshake and the subscriptions among the client's messages, before the server gets them."""
        for frame in frames:
            if frame.method == "initialize":
                self._handshake_id = frame.id
            elif frame.method == "subscriptions/listen" and frame.id is not None:
                params = as_object(frame.body().get("params"))
                self.subscriptions[frame.id] = Subscription(self._peer.rewriter, frame.id, params)

    def pass_reply(self, frame: Frame, key: RequestId, exchange: Exchange | None) -> bytes:
        """Gives the reply that the client gets to its request `key`."""
        try:
            data = rewrite_server_message(self._runtime, self._peer, _rebuild_reply(frame, key), exchange)
            if key == self._handshake_id:
                self._handshake_id = None
                if result := as_object(Frame(data, key, "", True).body().get("result")):
                    self.capabilities = as_object(result.get("capabilities"))
        except Exception as error:
            cause = f"the server's reply could not be checked ({type(error).__name__}), so it is withheld"
            self._runtime.warn(cause)
            return encode_error(key, INTERNAL_ERROR, cause)
        return data

    def take_over(self, frame: Frame, key: RequestId) -> list[bytes] | None:
        """Gives what the client gets in place of a reply, if the guard keeps that subscription open."""
        subscription = self.subscriptions.get(key)
        if subscription is None:
            return None
        try:
            if subscription.take_over(frame):
                return subscription.acknowledge({})
        except ValueError:
            self.note_dropped()
        del self.subscriptions[key]
        return None

    def _is_withheld(self, frame: Frame) -> bool:
        """Tells whether this is text from a server of which nothing is approved."""
        return frame.method in _UNASKED_TEXT_METHODS and not self._peer.rewriter.exposes_server()

    def pass_unasked(self, frame: Frame) -> list[bytes]:
        """Gives what the client gets for a request or notification of the server's."""
        try:
            if self._is_withheld(frame):
                return []
            if frame.method == ACKNOWLEDGED:
                params = as_object(frame.body().get("params"))
                key = match_id(read_subscription_id(params), self.subscriptions)
                if key is not None:
                    return self.subscriptions[key].acknowledge(as_object(params.get("notifications")))
            return [rewrite_server_message(self._runtime, self._peer, _rebuild_unasked(frame), None)]
        except Exception:
            self.note_dropped()
            return []

    def note_dropped(self) -> None:
        """Warns of the first message that is dropped. A server could send them without end."""
        if not self._has_warned:
            self._has_warned = True
            self._runtime.warn(
                "a message from the server answers no request, or cannot be read; it is dropped"
            )

    def take_due(self) -> list[bytes]:
        """Gives the notifications that its subscriptions are to get now."""
        return [
            data for subscription in list(self.subscriptions.values()) for data in subscription.take_due()
        ]


def match_id(given: object, awaited: Container[RequestId]) -> RequestId | None:
    """Finds the request that an id answers, also if the server has turned a number into a string, or back."""
    if isinstance(given, float) and given.is_integer():
        given = int(given)
    if isinstance(given, bool) or not isinstance(given, RequestId):
        return None
    if given in awaited:
        return given
    other: RequestId = str(given)
    if isinstance(given, str) and given.isdecimal() and len(given) < _MAX_ID_DIGITS:
        other = int(given)
    return other if other in awaited else None


def _rebuild_reply(frame: Frame, key: RequestId) -> Frame:
    parts = _read_parts(frame)
    # Some servers send both, and one of them as null.
    if parts.result and (not parts.error or parts.error == _NULL):
        data = b'{"jsonrpc":"2.0","id":%s,"result":%s}' % (encode_json(key), parts.result)
    else:
        data = b'{"jsonrpc":"2.0","id":%s,"error":%s}' % (encode_json(key), parts.error)
    return Frame(_as_one_line(data), key, "", True)


def _rebuild_unasked(frame: Frame) -> Frame:
    message: JsonObject = {"jsonrpc": "2.0", "method": frame.method}
    if frame.id is not None:
        message["id"] = frame.id
    if params := _read_parts(frame).params:
        message["params"] = params
    return Frame(_as_one_line(encode_json(message, sort=False)), frame.id, frame.method, False)


def _read_parts(frame: Frame) -> _Parts:
    try:
        return _decode_parts(frame.data)
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        # Only the lenient parser takes odd JSON, such as NaN.
        body = frame.body()
    names = [name for name in _Parts.__struct_fields__ if name in body]
    return _Parts(**{name: Raw(encode_json(body[name], sort=False)) for name in names})


def _as_one_line(data: bytes) -> bytes:
    """Replaces line ends. They are white space to JSON, but a client that splits at one would find a message."""
    return data.replace(b"\r", b" ").replace(b"\n", b" ")
