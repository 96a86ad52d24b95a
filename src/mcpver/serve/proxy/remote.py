"""The server behind a stdio proxy, where that server is at a URL."""

import asyncio
import threading
from collections.abc import Mapping
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import partial

import httpx2

from mcpver.protocol.http_headers import build_argument_headers, build_request_headers
from mcpver.protocol.json_rpc import Frame, RequestId, encode_reply, parse_frames
from mcpver.protocol.replies import HEADER_MISMATCH, INTERNAL_ERROR, RpcReply, make_error_reply
from mcpver.rewrite.rewriter import Rewriter
from mcpver.serve.proxy.upstream import UpstreamListener
from mcpver.serve.runtime.internal_requests import build_internal_request, run_with_server
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_object, as_text, parse_json
from mcpver.transport.channel import TRY_SSE_STATUSES
from mcpver.transport.http_connection import HttpConnection, HttpFailure, HttpMessage

_MAX_WAITING_NOTIFICATIONS = 100
_HANG_UP_SECONDS = 1.0


class RemoteUpstream:
    """Passes a stdio client's messages over an `HttpConnection`, and turns HTTP failures into replies."""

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
        self._connection = HttpConnection(url, headers, auth, timeout)
        self._rewriter = rewriter
        rewriter.sent_credentials = self._connection.client.credentials
        self._timeout = timeout
        self._notification_slots = threading.Semaphore(_MAX_WAITING_NOTIFICATIONS)
        self._open_requests: dict[RequestId, Future[None]] = {}
        self._is_modern = False
        # The client's messages wait here while `initialize` is under way, which may take two attempts.
        self._handshake = asyncio.Lock()

    def start(self, listener: UpstreamListener) -> None:
        self._listener = listener

    def send(self, data: bytes, frames: list[Frame]) -> None:
        request_ids = {frame.id for frame in frames if frame.method and frame.id is not None}
        method = frames[0].method if len(frames) == 1 else ""
        if method == "notifications/cancelled" and self._is_modern:
            # Over HTTP a modern request is cancelled by hanging up on it.
            with suppress(KeyError, TypeError, ValueError):
                self._open_requests[frames[0].body()["params"]["requestId"]].cancel()
            return
        if not request_ids:
            self._notification_slots.acquire()
        message = HttpMessage(
            data=data.strip(),
            method=method,
            unanswered=set(request_ids),
            receive=self._pass_to_client,
            holds_queue=not request_ids,
        )
        work = self._connection.client.start(self._send_or_report(message))
        self._open_requests |= dict.fromkeys(request_ids, work)
        work.add_done_callback(partial(self._forget_work, request_ids))

    def hang_up(self) -> None:
        with suppress(TimeoutError, CancelledError, RuntimeError):
            self._connection.client.start(self._flush()).result(_HANG_UP_SECONDS)

    def close(self, *, gently: bool) -> str | None:
        self._connection.close()
        return None

    def _forget_work(self, request_ids: set[RequestId], work: Future[None]) -> None:
        for request_id in request_ids:
            if self._open_requests.get(request_id) is work:
                del self._open_requests[request_id]
        if not request_ids:
            self._notification_slots.release()

    async def _wait_for_handshake(self) -> None:
        async with self._handshake:
            pass

    async def _flush(self) -> None:
        await self._wait_for_handshake()
        await self._connection.wait_for_queue()

    async def _send_or_report(self, message: HttpMessage) -> None:
        try:
            if message.method == "initialize":
                async with self._handshake:
                    failure = await self._initialize(message)
            else:
                await self._wait_for_handshake()
                failure = await self._send(message)
            if failure:
                self._handle_failure(failure, message)
        except Exception as error:
            cause = self._connection.client.explain_error(error).message
            for request_id in message.unanswered:
                self._listener.on_failure(request_id, cause)
        if message.method == "notifications/initialized" and not self._connection.uses_sse:
            self._connection.client.start(self._connection.listen(self._pass_to_client))

    async def _initialize(self, message: HttpMessage) -> HttpFailure | None:
        """Sends `initialize`, and tries HTTP+SSE if the server does not take it over Streamable HTTP."""
        self._is_modern = False
        message.receive = self._pass_greeting_to_client
        failure = await self._send(message)
        if not failure or failure.status not in TRY_SSE_STATUSES or self._connection.uses_sse:
            return failure
        try:
            async with asyncio.timeout(self._timeout):
                await self._connection.switch_to_sse(self._pass_to_client, self._report_loss)
        except (McpverError, TimeoutError):
            return failure
        return await self._send(message)

    async def _send(self, message: HttpMessage) -> HttpFailure | None:
        # Only a modern message needs to be parsed, and the search for this word is much faster.
        if message.method and b"protocolVersion" in message.data:
            params = as_object(parse_json(message.data).get("params"))
            message.modern_headers = await self._build_modern_headers(message.method, params)
        return await self._connection.send(message)

    async def _build_modern_headers(self, method: str, params: JsonObject) -> dict[str, str]:
        headers = build_request_headers(method, params)
        if not headers:
            return headers
        self._is_modern = True
        if method == "tools/call" and params.get("arguments"):
            lookup = self._rewriter.schema_of(as_text(params.get("name")), params)
            schema = await run_with_server(lookup, self._ask_server)
            headers |= build_argument_headers(schema, params["arguments"])
        return headers

    async def _ask_server(self, method: str, params: JsonObject) -> RpcReply:
        """Makes a request of the proxy's own. The client sees nothing of it."""
        request = build_internal_request(method, params)
        assert request.id
        request_id = request.id
        replies: list[RpcReply] = []

        def keep_reply(data: bytes) -> list[RequestId]:
            for frame in _find_replies(data):
                if frame.id == request_id:
                    replies.append(frame.body())
                    return [request_id]
            return []

        message = HttpMessage(data=request.data, method=method, unanswered={request_id}, receive=keep_reply)
        with suppress(TimeoutError):
            failure = await asyncio.wait_for(self._send(message), self._timeout)
            if failure and failure.is_refusal:
                self._handle_failure(failure, message)
        return replies[0] if replies else make_error_reply(INTERNAL_ERROR, f"no reply to {method}")

    def _handle_failure(self, failure: HttpFailure, message: HttpMessage) -> None:
        """Passes on the server's JSON-RPC error. Raises McpverError if it gave none."""
        if not failure.is_refusal:
            raise McpverError("the server's response ended without a reply")
        if failure.status == 404 and self._connection.session_id:
            # Only the client can open a new session, and it does so by restarting its server.
            self._listener.on_loss("the server has ended the session")
            return
        if "code" not in failure.error or "message" not in failure.error:
            raise McpverError(f"the server answered with HTTP {failure.status}")
        if failure.error["code"] == HEADER_MISMATCH:
            self._rewriter.known.schemas.clear()
        # Such an error may lack the id.
        for request_id in message.unanswered:
            message.receive(encode_reply(request_id, {"error": failure.error}))

    def _report_loss(self, error: McpverError) -> None:
        self._listener.on_loss(error.message)

    def _pass_greeting_to_client(self, data: bytes) -> list[RequestId]:
        for frame in _find_replies(data):
            if revision := as_text(as_object(frame.body().get("result")).get("protocolVersion")):
                self._connection.revision = revision
        return self._pass_to_client(data)

    def _pass_to_client(self, data: bytes) -> list[RequestId]:
        # The client reads lines. In JSON a line break is only ever white space.
        data = data.replace(b"\n", b" ").replace(b"\r", b" ").strip()
        try:
            frames, _ = parse_frames(data)
        except ValueError:
            return []
        self._listener.on_message(data)
        return [frame.id for frame in frames if frame.is_reply and frame.id is not None]


def _find_replies(data: bytes) -> list[Frame]:
    try:
        frames, _ = parse_frames(data)
    except ValueError:
        return []
    return [frame for frame in frames if frame.is_reply]
