"""A server at a URL, behind a stdio proxy. What HTTP adds to the messages is done here."""

import asyncio
import threading
from collections.abc import Mapping
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import partial

import httpx2

from mcpver.protocol import headers as mirrored
from mcpver.protocol.json_rpc import Frame, RequestId, encode_reply, parse_frames
from mcpver.protocol.replies import INTERNAL_ERROR, RpcReply, error_code_of, make_error_reply, revision_of
from mcpver.rewrite.rewriter import Rewriter
from mcpver.serve.proxy.upstream import UpstreamListener
from mcpver.serve.runtime.internal_requests import build_internal_request, run_with_server
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_object, as_text, parse_json, parse_json_exactly
from mcpver.transport.http_client import (
    ACCEPT_BOTH,
    EVENT_STREAM,
    HttpClient,
    body_of,
    events_of,
    is_event_stream,
)

_MAX_WAITING_NOTIFICATIONS = 100
_RETRY_SECONDS = 1.0
_MAX_FRUITLESS_RESUMPTIONS = 3


class _Stream:
    """A response that is being read, with what it takes to resume it."""

    def __init__(self, awaited: set[RequestId], *, is_own: bool = False, is_handshake: bool = False) -> None:
        self.awaited, self.is_own, self.is_handshake = awaited, is_own, is_handshake
        self.reply: RpcReply = {}
        self.last_event, self.delay = "", _RETRY_SECONDS


class RemoteUpstream:
    max_in_flight = 1_000
    _listener: UpstreamListener

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        auth: httpx2.Auth | None,
        timeout: float,
        rewriter: Rewriter,
    ) -> None:
        self._http = HttpClient(url, headers, auth, timeout)
        self._rewriter, self._timeout = rewriter, timeout
        self._session: dict[str, str] = {}
        # Set for HTTP+SSE, where every reply comes on one stream.
        self._endpoint: httpx2.URL | None = None
        self._in_order = asyncio.Lock()
        self._room = threading.Semaphore(_MAX_WAITING_NOTIFICATIONS)
        self._requests: dict[RequestId, Future[None]] = {}
        self._is_modern = False

    def start(self, listener: UpstreamListener) -> None:
        self._listener = listener

    def send(self, data: bytes, frames: list[Frame]) -> None:
        keys = {frame.id for frame in frames if frame.method and frame.id is not None}
        method = frames[0].method if len(frames) == 1 else ""
        if method == "notifications/cancelled" and self._is_modern:
            # Over HTTP a modern request is cancelled by hanging up on it.
            with suppress(KeyError, TypeError, ValueError):
                self._requests[frames[0].body()["params"]["requestId"]].cancel()
            return
        if not keys:
            self._room.acquire()
        work = self._http.start(self._send(data.strip(), method, keys))
        self._requests |= dict.fromkeys(keys, work)
        work.add_done_callback(partial(self._forget, keys))

    def hang_up(self) -> None:
        with suppress(TimeoutError, CancelledError, RuntimeError):
            self._http.start(self._last_in_order()).result(_RETRY_SECONDS)

    def close(self, *, gently: bool) -> str | None:
        self._http.close(self._session if "Mcp-Session-Id" in self._session else None)
        return None

    def _forget(self, keys: set[RequestId], work: Future[None]) -> None:
        for key in keys:
            if self._requests.get(key) is work:
                del self._requests[key]
        if not keys:
            self._room.release()

    async def _last_in_order(self) -> None:
        async with self._in_order:
            pass

    async def _send(self, data: bytes, method: str, keys: set[RequestId]) -> None:
        stream = _Stream(set(keys), is_handshake=method == "initialize")
        cause = "the server's response ended without a reply"
        try:
            # What follows the handshake, or a notification, waits for it.
            async with self._in_order:
                if is_urgent := not keys or stream.is_handshake:
                    await self._post(data, method, stream)
            if not is_urgent:
                await self._post(data, method, stream)
            if self._endpoint:
                return
        except Exception as error:
            cause = self._http.explained(error).message
        for key in stream.awaited:
            self._listener.on_failure(key, cause)
        if method == "notifications/initialized" and not self._endpoint:
            self._http.start(self._listen())

    async def _post(self, data: bytes, method: str, stream: _Stream) -> None:
        params = as_object(parse_json(data).get("params")) if method and b"protocolVersion" in data else {}
        headers = {"Accept": ACCEPT_BOTH, **await self._headers(method, params)}
        async with self._http.exchange("POST", headers, data, self._endpoint) as response:
            if method == "initialize" and "Mcp-Session-Id" in response.headers:
                self._session["Mcp-Session-Id"] = response.headers["Mcp-Session-Id"]
            if response.is_success and (self._endpoint or not stream.awaited):
                return
            if is_event_stream(response):
                await self._read(response, stream)
                body = b""
            else:
                body = await body_of(response)
        if (
            method == "initialize"
            and response.status_code in (400, 404, 405)
            and await self._opens_one_stream()
        ):
            await self._post(data, method, stream)
        elif not response.is_success:
            self._refused(response.status_code, body, stream)
        elif stream.awaited:
            self._receive(body, stream)
            await self._resume(stream)

    async def _headers(self, method: str, params: JsonObject) -> dict[str, str]:
        revision = as_text(revision_of(params))
        if not revision:
            self._is_modern &= method != "initialize"
            return self._session
        self._is_modern = True
        headers = {"MCP-Protocol-Version": mirrored.spelled(revision), "Mcp-Method": mirrored.spelled(method)}
        if name := mirrored.name_in(method, params):
            headers["Mcp-Name"] = mirrored.spelled(name)
        if method == "tools/call" and params.get("arguments"):
            schema = await run_with_server(self._rewriter.schema_of(name, params), self._ask)
            headers |= mirrored.for_arguments(schema, params["arguments"])
        return headers

    async def _ask(self, method: str, params: JsonObject) -> RpcReply:
        frame = build_internal_request(method, params)
        assert frame.id
        stream = _Stream({frame.id}, is_own=True)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._post(frame.data, method, stream), self._timeout)
        return stream.reply or make_error_reply(INTERNAL_ERROR, f"no reply to {method}")

    def _refused(self, status: int, body: bytes, stream: _Stream) -> None:
        error: JsonObject = {}
        with suppress(ValueError):
            error = as_object(as_object(parse_json_exactly(body)).get("error"))
        if status == 404 and "Mcp-Session-Id" in self._session:
            # Only the client can shake hands again, and a restart of its server is how it does.
            self._listener.on_loss("the server has ended the session")
            return
        if "code" not in error or "message" not in error:
            raise McpverError(f"the server answered with HTTP {status}")
        if error_code_of({"error": error}) == mirrored.MISMATCH:
            self._rewriter.known.schemas.clear()
        # Such an error may lack the id.
        for key in list(stream.awaited):
            self._receive(encode_reply(key, {"error": error}), stream)

    def _receive(self, data: bytes, stream: _Stream) -> None:
        # In JSON a line break is only ever white space.
        data = data.replace(b"\n", b" ").replace(b"\r", b" ").strip()
        try:
            frames, _ = parse_frames(data)
        except ValueError:
            return
        for frame in frames:
            if frame.is_reply and frame.id is not None and frame.id in stream.awaited:
                stream.awaited.remove(frame.id)
                self._note(frame, stream)
        if not stream.is_own:
            self._listener.on_message(data)

    def _note(self, reply: Frame, stream: _Stream) -> None:
        if stream.is_own:
            stream.reply = reply.body()
        elif stream.is_handshake:
            revision = as_text(as_object(reply.body().get("result")).get("protocolVersion"))
            self._session |= {"MCP-Protocol-Version": mirrored.spelled(revision)} if revision else {}

    async def _read(self, response: httpx2.Response, stream: _Stream) -> None:
        is_for_a_reply = bool(stream.awaited)
        try:
            async for event in events_of(response):
                stream.last_event = event.id or stream.last_event
                stream.delay = event.retry / 1000 if event.retry else stream.delay
                if event.event == "message" and event.data:
                    self._receive(event.data.encode(), stream)
                if is_for_a_reply and not stream.awaited:
                    return
        except httpx2.TransportError as error:
            if not stream.last_event or isinstance(error, httpx2.SSEError):
                raise

    async def _resume(self, stream: _Stream) -> None:
        """A legacy server may end a stream early. The request is not sent again."""
        fruitless = 0
        while (
            stream.awaited
            and stream.last_event
            and not self._is_modern
            and fruitless < _MAX_FRUITLESS_RESUMPTIONS
        ):
            await asyncio.sleep(stream.delay)
            try:
                if not await self._get(stream):
                    return
            except httpx2.TransportError:
                fruitless += 1

    async def _listen(self) -> None:
        """For what a legacy server says of its own accord."""
        stream = _Stream(set())
        while True:
            try:
                if not await self._get(stream):
                    return
            except httpx2.TransportError:
                pass
            except McpverError:
                return
            await asyncio.sleep(stream.delay)

    async def _get(self, stream: _Stream) -> bool:
        resumption = {"Last-Event-ID": stream.last_event} if stream.last_event else {}
        async with self._http.exchange(
            "GET", {"Accept": EVENT_STREAM, **self._session, **resumption}
        ) as response:
            if is_event_stream(response):
                await self._read(response, stream)
            return is_event_stream(response)

    async def _opens_one_stream(self) -> bool:
        if self._endpoint:
            return False
        opened = asyncio.Event()
        work = self._http.start(self._follow_one_stream(opened))
        with suppress(TimeoutError):
            await asyncio.wait_for(opened.wait(), self._timeout)
        if not self._endpoint:
            work.cancel()
        return bool(self._endpoint)

    async def _follow_one_stream(self, opened: asyncio.Event) -> None:
        cause = "the server closed its event stream"
        try:
            async with self._http.exchange("GET", {"Accept": EVENT_STREAM}) as response:
                async for event in events_of(response):
                    if event.event == "endpoint":
                        self._endpoint = self._http.within_origin(
                            response.url.join(event.data), "sends its clients"
                        )
                    elif event.event == "message" and self._endpoint:
                        self._receive(event.data.encode(), _Stream(set()))
                    opened.set()
        except Exception as error:
            cause = self._http.explained(error).message
        opened.set()
        if self._endpoint:
            self._listener.on_loss(cause)
