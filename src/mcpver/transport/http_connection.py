"""The MCP client over HTTP: Streamable HTTP with its sessions and resumption, and the older HTTP+SSE.

It carries messages as bytes. Capture uses it through `HttpChannel`, and the proxy through `RemoteUpstream`.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import suppress
from typing import TypeAlias

import httpx2
from msgspec import Struct

from mcpver.protocol.http_headers import (
    LAST_EVENT_HEADER,
    REVISION_HEADER,
    SESSION_HEADER,
    encode_header_value,
)
from mcpver.protocol.json_rpc import RequestId
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_object, parse_json_exactly
from mcpver.transport.channel import ChannelLostError
from mcpver.transport.http_client import EVENT_STREAM, HttpClient, is_event_stream, read_body, read_events

# Takes what the server sent, and gives the ids of the requests that it answers.
ReceiveMessage: TypeAlias = Callable[[bytes], Iterable[RequestId]]

_RETRY_SECONDS = 1.0
_MAX_FAILED_RESUMPTIONS = 3
_STREAM_END_SECONDS = 0.1


class HttpMessage(Struct, kw_only=True):
    """A JSON-RPC message, or a batch, that is to be posted."""

    data: bytes
    # Empty for a reply or a batch.
    method: str
    # The ids of its requests that have no reply yet.
    unanswered: set[RequestId]
    receive: ReceiveMessage
    # Empty for a legacy message, which carries the headers of the session instead.
    modern_headers: dict[str, str] = {}
    # If true, later messages wait until the server has taken this one.
    holds_queue: bool = False


class HttpFailure(Struct, frozen=True):
    """A response that refuses a message, or that ends without the reply to it."""

    status: int
    description: str
    # The JSON-RPC error in its body, if there is one.
    error: JsonObject = {}

    @property
    def is_refusal(self) -> bool:
        return not 200 <= self.status < 300


class _EventStream(Struct):
    """A stream of events that is being read, with what it takes to resume it."""

    receive: ReceiveMessage
    unanswered: set[RequestId]
    last_event_id: str = ""
    retry_seconds: float = _RETRY_SECONDS
    # The server answered a POST as an HTTP+SSE server answers a GET.
    names_endpoint: bool = False


class HttpConnection:
    """A conversation with one server. Its coroutines run on the event loop of `client`."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        auth: httpx2.Auth | None,
        connect_timeout: float | None = None,
    ) -> None:
        self.client = HttpClient(url, headers, auth, connect_timeout)
        self.session_id: str | None = None
        # The legacy revision that the server agreed to. Whoever reads the reply to `initialize` sets it.
        self.revision: str | None = None
        self._sse_endpoint: httpx2.URL | None = None
        # Keeps `notifications/initialized`, for example, ahead of the request that follows it.
        self._queue = asyncio.Lock()

    @property
    def uses_sse(self) -> bool:
        """Whether this is HTTP+SSE, where every reply comes on one stream."""
        return self._sse_endpoint is not None

    async def send(self, message: HttpMessage) -> HttpFailure | None:
        """Posts a message in its turn, and passes on what comes back. It is never posted twice."""
        async with self._queue:
            if message.holds_queue:
                return await self._post(message)
        return await self._post(message)

    async def wait_for_queue(self) -> None:
        """Returns once the server has taken every message that holds the queue."""
        async with self._queue:
            pass

    async def listen(self, receive: ReceiveMessage) -> None:
        """Receives what a legacy server sends unasked, for as long as it offers a stream for that."""
        stream = _EventStream(receive, set())
        # The stream is optional for a server, so its failure is no error.
        with suppress(httpx2.HTTPError, httpx2.SSEError, McpverError):
            while True:
                with suppress(httpx2.TransportError):
                    if not await self._open_stream(stream):
                        return
                await asyncio.sleep(stream.retry_seconds)

    async def switch_to_sse(self, receive: ReceiveMessage, on_loss: Callable[[McpverError], None]) -> None:
        """Opens the one stream of HTTP+SSE, and returns when the server has said where to post.

        Raises McpverError if it never says so. If the stream ends later, `on_loss` is called.
        """
        opened: asyncio.Future[None] = self.client.loop.create_future()

        async def follow() -> None:
            try:
                await self._read_sse(receive, opened)
            except Exception as error:
                if self.uses_sse:
                    on_loss(self.client.explain_error(error))
                elif not opened.done():
                    opened.set_exception(self.client.explain_error(error))

        following = self.client.start(follow())
        try:
            await opened
        except asyncio.CancelledError:
            following.cancel()
            raise

    def close(self) -> None:
        """Ends the session, if there is one, and drops every request that is still open."""
        self.client.close(self._session_headers() if self.session_id else None)

    def _session_headers(self) -> dict[str, str]:
        headers = {}
        if self.revision:
            headers[REVISION_HEADER] = encode_header_value(self.revision)
        if self.session_id:
            headers[SESSION_HEADER] = self.session_id
        return headers

    async def _post(self, message: HttpMessage) -> HttpFailure | None:
        headers = {"Accept": f"application/json, {EVENT_STREAM}"}
        headers |= message.modern_headers or self._session_headers()
        async with self.client.exchange("POST", headers, message.data, self._sse_endpoint) as response:
            if not response.is_success:
                return await _read_refusal(response)
            if message.method == "initialize":
                self.session_id = response.headers.get(SESSION_HEADER)
            if self.uses_sse or not message.unanswered:
                return None
            if is_event_stream(response):
                return await self._read_streamed_reply(message, response)
            message.unanswered.difference_update(message.receive(await read_body(response)))
        if message.unanswered:
            content_type = response.headers.get("Content-Type", "an empty body")
            return HttpFailure(response.status_code, f"no JSON-RPC reply, but {content_type}")
        return None

    async def _read_streamed_reply(
        self, message: HttpMessage, response: httpx2.Response
    ) -> HttpFailure | None:
        """Reads a stream up to the reply. A legacy server may end it early, for the client to resume."""
        stream = _EventStream(message.receive, message.unanswered)
        is_legacy = not message.modern_headers
        try:
            await _read_stream(response, stream)
        except httpx2.TransportError as error:
            if is_legacy and not isinstance(error, httpx2.SSEError):
                await self._resume(stream)
            if stream.unanswered:
                raise
        if stream.names_endpoint:
            return HttpFailure(405, "this is an HTTP+SSE endpoint")
        if is_legacy:
            await self._resume(stream)
        if stream.unanswered:
            return HttpFailure(response.status_code, "the event stream ended without a reply")
        return None

    async def _resume(self, stream: _EventStream) -> None:
        failures = 0
        while stream.unanswered and stream.last_event_id:
            await asyncio.sleep(stream.retry_seconds)
            last_event_id = stream.last_event_id
            try:
                if not await self._open_stream(stream):
                    return
            except httpx2.TransportError:
                if stream.last_event_id == last_event_id:
                    failures += 1
                if failures == _MAX_FAILED_RESUMPTIONS:
                    raise

    async def _open_stream(self, stream: _EventStream) -> bool:
        """Asks for the events after the last one, and reads them. False if the server offers no stream."""
        headers = {"Accept": EVENT_STREAM, **self._session_headers()}
        if stream.last_event_id:
            headers[LAST_EVENT_HEADER] = stream.last_event_id
        async with self.client.exchange("GET", headers) as response:
            if not is_event_stream(response):
                return False
            await _read_stream(response, stream)
        return True

    async def _read_sse(self, receive: ReceiveMessage, opened: "asyncio.Future[None]") -> None:
        async with self.client.exchange("GET", {"Accept": EVENT_STREAM}) as response:
            if not is_event_stream(response):
                raise ChannelLostError(
                    f"a GET for HTTP+SSE got HTTP {response.status_code} and no event stream"
                )
            async for event in read_events(response):
                if event.event == "endpoint" and not opened.done():
                    endpoint = response.url.join(event.data)
                    self._sse_endpoint = self.client.require_same_origin(endpoint, "sends its clients")
                    opened.set_result(None)
                elif event.event == "message" and self.uses_sse:
                    receive(event.data.encode())
        raise ChannelLostError("the server closed its event stream")


async def _read_stream(response: httpx2.Response, stream: _EventStream) -> None:
    """Passes on a response's messages until it ends, or until the last awaited reply has come."""
    awaits_reply = bool(stream.unanswered)
    events = aiter(read_events(response))
    async for event in events:
        if event.id:
            stream.last_event_id = event.id
        if event.retry:
            stream.retry_seconds = event.retry / 1000
        if event.event == "message" and event.data:
            stream.unanswered.difference_update(stream.receive(event.data.encode()))
        elif event.event == "endpoint":
            stream.names_endpoint = True
        if awaits_reply and (stream.names_endpoint or not stream.unanswered):
            await _wait_for_end(events)
            return


async def _wait_for_end(events: AsyncIterator[httpx2.ServerSentEvent]) -> None:
    """Gives a stream a moment to end. Only then can its connection be used again, without a new TLS handshake."""
    with suppress(TimeoutError, httpx2.HTTPError):
        async with asyncio.timeout(_STREAM_END_SECONDS):
            await anext(events, None)


async def _read_refusal(response: httpx2.Response) -> HttpFailure:
    error: JsonObject = {}
    with suppress(ValueError):
        error = as_object(as_object(parse_json_exactly(await read_body(response))).get("error"))
    return HttpFailure(response.status_code, response.reason_phrase, error)
