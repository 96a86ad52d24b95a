"""The server's response to one HTTP request, on its way back to the client."""

from collections.abc import Awaitable, Collection

import aiohttp
from aiohttp import web
from multidict import CIMultiDict

from mcpver.protocol.event_stream import Event, EventSplitter, event_of
from mcpver.protocol.json_rpc import Frame, RequestId, UnreadableMessage, join_messages, parse_frames
from mcpver.protocol.replies import INTERNAL_ERROR
from mcpver.serve.proxy.http_sessions import HttpSessions
from mcpver.serve.proxy.http_upstream import (
    EVENT_STREAM,
    UPSTREAM_ERRORS,
    ServerRefusedError,
    describe_failure,
    read_body,
)
from mcpver.serve.proxy.relay import RoutedMessage, encode_error, rewrite_server_message
from mcpver.serve.runtime.runtime import Exchange, Peer, Runtime
from mcpver.support.errors import McpverError

# A smaller body is read whole, so that its request can still be answered if the server dies halfway.
_STREAMED_BYTES = 1024 * 1024
UNAUTHORISED_STATUSES = (401, 403)
NO_REPLY = "the server's response ended without a reply"


def json_response(status: int, messages: list[bytes], *, is_batch: bool = False) -> web.Response:
    """Builds a response from messages that are already encoded."""
    return web.Response(
        status=status, body=join_messages(messages, is_batch=is_batch), content_type="application/json"
    )


class ResponseRelay:
    """Relays one response to the client, with its replies rewritten and mcpver's own answers added."""

    def __init__(self, runtime: Runtime, sessions: HttpSessions, peer: Peer, routed: RoutedMessage) -> None:
        self._runtime, self._resumable, self._peer = runtime, sessions.resumable, peer
        self._awaited, self._answers, self._is_batch = routed.awaited, routed.answers, routed.is_batch
        self._is_resumable = False

    def report_failure(self, cause: str) -> web.Response:
        """Builds the response that answers every open request with an error."""
        errors = [encode_error(key, INTERNAL_ERROR, cause) for key in self._awaited or [None]]
        # Clients show the body of a 200, and only the status of a 502.
        return json_response(200 if self._awaited else 502, errors + self._answers, is_batch=self._is_batch)

    def report_refusal(self, refusal: ServerRefusedError) -> web.Response:
        """Builds the response for a caller in whose name the server has refused a request."""
        return web.Response(status=refusal.status, headers=refusal.headers, body=refusal.body)

    async def wait_for(
        self, request: web.BaseRequest, forwarding: Awaitable[web.StreamResponse]
    ) -> web.StreamResponse:
        """Waits while `forwarding` sends the request, and hands the server's response to `relay`."""
        return await forwarding

    async def relay(
        self, request: web.BaseRequest, response: aiohttp.ClientResponse, headers: CIMultiDict[str]
    ) -> web.StreamResponse:
        """Sends the server's response on, whether it is JSON or an event stream."""
        if response.status in UNAUTHORISED_STATUSES:
            return await stream_response(request, response, headers)
        if response.content_type == EVENT_STREAM:
            return await self._relay_events(request, response, headers)
        must_parse = self._answers or any(
            exchange and exchange.needs_reply for exchange in self._awaited.values()
        )
        if not must_parse and (response.content_length or 0) > _STREAMED_BYTES:
            return await stream_response(request, response, headers)
        status, body = response.status, await read_body(response.content)
        if self._answers and status == 202:
            return json_response(200, self._answers, is_batch=self._is_batch)
        if self._awaited and status != 202:
            edited = self._rewrite_messages(body, self._answers if response.ok else [])
            if status == 200 and self._awaited and edited is body and not _is_json_rpc(body):
                raise McpverError("the server's response is not JSON-RPC")
            if edited is not body:
                headers.popall("ETag", None)
                if status == 404:
                    # The server lacks this method, and the proxy has answered it.
                    status = 200
            body = edited
        return await send_body(request, status, headers, body)

    async def _relay_events(
        self, request: web.BaseRequest, response: aiohttp.ClientResponse, headers: CIMultiDict[str]
    ) -> web.StreamResponse:
        out, splitter = web.StreamResponse(status=response.status, headers=headers), EventSplitter()
        cause = NO_REPLY
        await out.prepare(request)
        try:
            for answer in self._answers:
                await out.write(event_of(answer))
            while chunk := await response.content.readany():
                for event in splitter.feed(chunk):
                    await out.write(self._rewrite_event(event))
        except UPSTREAM_ERRORS as error:
            cause = describe_failure(error)
            if isinstance(error, McpverError):
                self._is_resumable = False
        await self._fail_requests(request, out, self._awaited, cause)
        return out

    async def _fail_requests(
        self, request: web.BaseRequest, out: web.StreamResponse, keys: Collection[RequestId], cause: str
    ) -> None:
        """Answers these requests with an error at the end of a stream, unless the client can resume it."""
        if keys and not self._is_resumable and request.transport and not request.transport.is_closing():
            self._runtime.warn(cause)
            await out.write(b"".join(event_of(encode_error(key, INTERNAL_ERROR, cause)) for key in keys))

    def _rewrite_event(self, event: Event) -> bytes:
        fields = event.fields()
        if fields.get(b"id") and self._peer.session and not self._is_resumable:
            self._is_resumable = True
            for key, exchange in self._awaited.items():
                if exchange and exchange.needs_reply:
                    self._resumable.store((self._peer.session, key), exchange)
        refuse_sse_endpoint(fields)
        data = fields.get(b"data", b"")
        edited = self._rewrite_messages(data, []) if data else data
        return event.raw if edited is data else event.with_data(edited)

    def _rewrite_messages(self, data: bytes, own_answers: list[bytes]) -> bytes:
        """Rewrites a message or batch. Returns the very same object if nothing changes."""
        try:
            frames, is_batch = parse_frames(data)
        except ValueError:
            return self._answer_unreadable(data) or data
        messages = [
            rewrite_server_message(self._runtime, self._peer, frame, self._take_exchange(frame))
            for frame in frames
        ]
        if not own_answers and messages == [frame.data for frame in frames]:
            return data
        return join_messages(messages + own_answers, is_batch=is_batch or bool(own_answers))

    def _answer_unreadable(self, data: bytes) -> bytes | None:
        """Gives the error for the request that a broken message seems to answer, if there is one."""
        remnant = UnreadableMessage.of(data, data)
        if not remnant.is_reply or remnant.id is None or remnant.id not in self._awaited:
            return None
        del self._awaited[remnant.id]
        return encode_error(remnant.id, INTERNAL_ERROR, "the server sent a reply that is not JSON")

    def _take_exchange(self, frame: Frame) -> Exchange | None:
        if not frame.is_reply or frame.id is None:
            return None
        key = (self._peer.session, frame.id)
        exchange = self._awaited.pop(frame.id, None) or self._resumable.get(key)
        # A list stays, because a replay of it must be filtered again.
        if exchange and exchange.handling.call:
            self._resumable.pop(key, None)
        return exchange


def refuse_sse_endpoint(fields: dict[bytes, bytes]) -> None:
    """Raises McpverError for the event of HTTP+SSE that would send the client past the proxy."""
    if fields.get(b"event") == b"endpoint":
        raise McpverError("the server speaks HTTP+SSE, which only the stdio proxy serves")


async def stream_response(
    request: web.BaseRequest, response: aiohttp.ClientResponse, headers: CIMultiDict[str]
) -> web.StreamResponse:
    """Copies a response to the client unchanged, as it arrives."""
    out = web.StreamResponse(status=response.status, headers=headers)
    await out.prepare(request)
    try:
        while chunk := await response.content.readany():
            await out.write(chunk)
    except UPSTREAM_ERRORS:
        # So that the client cannot take half a body for a whole one.
        if request.transport:
            request.transport.abort()
    return out


async def send_body(
    request: web.BaseRequest, status: int, headers: CIMultiDict[str], body: bytes
) -> web.StreamResponse:
    """Sends a whole body to the client."""
    if len(body) <= _STREAMED_BYTES:
        return web.Response(status=status, headers=headers, body=body or None)
    # A large body is streamed, because an idle connection keeps its last `Response` in memory.
    out = web.StreamResponse(status=status, headers=headers)
    out.content_length = len(body)
    await out.prepare(request)
    for start in range(0, len(body), _STREAMED_BYTES):
        await out.write(body[start : start + _STREAMED_BYTES])
    return out


def _is_json_rpc(body: bytes) -> bool:
    try:
        return any(frame.is_reply for frame in parse_frames(body)[0])
    except ValueError:
        return False
