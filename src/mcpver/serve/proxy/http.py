"""The proxy for clients on Streamable HTTP."""

import asyncio
import re
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from aiohttp import web
from msgspec import Struct
from multidict import CIMultiDict

from mcpver.protocol.headers import MISMATCH
from mcpver.protocol.json_rpc import Frame, parse_frames
from mcpver.protocol.replies import (
    INTERNAL_ERROR,
    INVALID_REQUEST,
    PARSE_ERROR,
    RpcReply,
    error_code_of,
    make_error_reply,
)
from mcpver.rewrite.rewriter import Rewriter, build_list_params
from mcpver.serve.proxy.http_reply import ResponseRelay, json_response, stream_response
from mcpver.serve.proxy.http_sessions import HttpSessions
from mcpver.serve.proxy.http_upstream import (
    FAILURES,
    HttpUpstream,
    ServerRefusedError,
    describe_failure,
    drop_hop_headers,
)
from mcpver.serve.proxy.origins import OriginCheck
from mcpver.serve.proxy.relay import RoutedMessage, encode_error, route_client_message
from mcpver.serve.runtime.internal_requests import run_with_server
from mcpver.serve.runtime.runtime import Peer, Runtime
from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE, JsonObject, as_object

MAX_HELD_BYTES = 8 * MAX_BYTES
# Where the official SDKs put their OAuth endpoints. A client must reach them to answer a challenge.
_SIGN_IN_PATHS = ("/.well-known", "/authorize", "/token", "/register", "/revoke")
_DRAIN_SECONDS = 5
_OTHER_CHARSET = re.compile(r'charset(?!=("?)utf-?8\1\s*(;|$))', re.IGNORECASE)


class ListenerSettings(Struct, frozen=True, kw_only=True):
    host: str
    port: int
    # By path, beside the server's own.
    mounts: Mapping[str, Rewriter]
    allowed_origins: Sequence[str]
    passed_paths: Sequence[str]


class HttpProxy:
    def __init__(self, runtime: Runtime, upstream: HttpUpstream, listening: ListenerSettings) -> None:
        self._runtime, self._upstream = runtime, upstream
        self._origins = OriginCheck(listening.host, listening.allowed_origins)
        self._sessions = HttpSessions(runtime)
        own = {upstream.url.path.rstrip("/"): runtime.main}
        self.paths = own | {path.rstrip("/"): rewriter for path, rewriter in listening.mounts.items()}
        self._passed_paths = tuple(
            f"{path.rstrip('/')}/" for path in (*_SIGN_IN_PATHS, *listening.passed_paths)
        )
        self._held_bytes = 0

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        given: dict[str, str] = {}
        for name, value in request.headers.items():
            key = name.lower()
            given[key] = f"{given[key]}, {value}" if key in given else value
        if refusal := self._origins.refusal(given.get("host"), given.get("origin")):
            return _refusal(403, refusal)
        rewriter = self.paths.get(request.path.rstrip("/"))
        if rewriter is None and not self._is_passed(request.path):
            return _refusal(
                404, f"there is nothing at this path; the server is at {next(iter(self.paths)) or '/'}"
            )
        size = 0
        try:
            chunks = []
            while chunk := await request.content.readany():
                size, self._held_bytes = size + len(chunk), self._held_bytes + len(chunk)
                if max(size, request.content_length or 0) > MAX_BYTES:
                    return _refusal(413, f"the message holds {TOO_LARGE}")
                if self._held_bytes > MAX_HELD_BYTES:
                    return _refusal(503, "too many large requests are in flight; try again")
                chunks.append(chunk)
            body = b"".join(chunks)
            chunks.clear()
            return await (
                self._serve(request, rewriter, given, body) if rewriter else self._pass(request, body)
            )
        finally:
            self._held_bytes -= size

    async def drain(self) -> None:
        """Then drops the connections to the server, so that what is left is answered as any other failure."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while self._held_bytes:
                    await asyncio.sleep(0.05)
        await self._upstream.close()

    def _is_passed(self, path: str) -> bool:
        # No step may lead back out, to the server's own endpoint.
        is_plain = not ({"%", "\\", ";"} & set(path)) and ".." not in path
        return is_plain and f"{path}/".startswith(self._passed_paths)

    async def _pass(self, request: web.BaseRequest, body: bytes) -> web.StreamResponse:
        url = self._upstream.url.origin().join(request.rel_url)
        headers = self._upstream.headers_for(request, with_ours=False)
        try:
            async with self._upstream.plain_exchange(request.method, url, headers, body) as response:
                return await stream_response(request, response, drop_hop_headers(response.headers.items()))
        except FAILURES as error:
            return _refusal(502, describe_failure(error))

    async def _serve(
        self, request: web.BaseRequest, rewriter: Rewriter, given: dict[str, str], body: bytes
    ) -> web.StreamResponse:
        headers = self._upstream.headers_for(request)
        peer = self._sessions.peer_of(rewriter, given, headers)
        if peer is None:
            return _refusal(404, "this session's pin is no longer served; initialize again")
        peer.query = request.query_string
        # Some servers decode the body as this header says, and would then read another message than we do.
        may_hide_names = peer.rewriter.view.hides_names or self._runtime.client_pins
        if may_hide_names and _OTHER_CHARSET.search(given.get("content-type", "")):
            return _refusal(415, "a message must be UTF-8")
        frames: list[Frame] = []
        # Only a POST carries messages, so no other body gets past the rewriter.
        passage = RoutedMessage(False)
        try:
            if request.method == "POST":
                try:
                    frames, passage.is_batch = parse_frames(body)
                except ValueError:
                    return _refusal(400, "the message is not JSON, or is nested too deep", PARSE_ERROR)
                passage.awaited = {f.id: None for f in frames if f.method and f.id is not None}
                passage = await self._planned(request, peer, headers, body, frames, passage.is_batch)
                if passage.data is None:
                    return _own_response(passage)
            return await self._forward(request, peer, headers, passage)
        except ServerRefusedError as error:
            return error.response
        except FAILURES as error:
            self._runtime.warn(describe_failure(error))
            return ResponseRelay(self._runtime, self._sessions, peer, passage).failure(
                describe_failure(error)
            )

    async def _planned(
        self,
        request: web.BaseRequest,
        peer: Peer,
        headers: CIMultiDict[str],
        body: bytes,
        frames: list[Frame],
        is_batch: bool,
    ) -> RoutedMessage:
        has_asked = False
        setbacks: list[Exception] = []

        async def ask(method: str, params: JsonObject) -> RpcReply:
            nonlocal has_asked
            has_asked = True
            try:
                return await self._upstream.ask(self._upstream.url_for(request), headers, method, params)
            except (ServerRefusedError, *FAILURES) as error:
                if isinstance(error, ServerRefusedError) and error.response.status == 401:
                    raise
                # The server may still take a call from a caller to whom it gives no list.
                setbacks.append(error)
                return make_error_reply(INTERNAL_ERROR, f"mcpver: the server gave no {method}")

        passage = await run_with_server(
            route_client_message(self._runtime, peer, body, frames, is_batch), ask
        )
        if passage.data is None and passage.exchanges and not _is_malformed(passage):
            # The server decides who may be told anything, so its challenge comes before our answer.
            if not has_asked:
                await ask(
                    "tools/list",
                    build_list_params(as_object(frames[0].body().get("params")) if not is_batch else {}),
                )
            if setbacks:
                raise setbacks[0]
            passage.admit()
        return passage

    async def _forward(
        self, request: web.BaseRequest, peer: Peer, headers: CIMultiDict[str], passage: RoutedMessage
    ) -> web.StreamResponse:
        is_remirrored = False
        for exchange in passage.exchanges:
            for name, value in (exchange.plan.headers or {}).items():
                is_remirrored = True
                headers.popall(name, None)
                headers.update({} if value is None else {name: value})
        url, is_turned_away = self._upstream.url_for(request), False
        try:
            async with self._upstream.exchange(request.method, url, headers, passage.data) as response:
                is_turned_away = response.status in (401, 403)
                if not is_turned_away:
                    passage.admit()
                if is_remirrored and response.status == 400:
                    # Its schema may have changed.
                    peer.rewriter.known.schemas.clear()
                relayed = drop_hop_headers(response.headers.items())
                is_handshake = response.ok and any(frame.method == "initialize" for frame in passage.frames)
                self._sessions.name_in(relayed, peer, is_handshake=is_handshake)
                if is_turned_away:
                    return await stream_response(request, response, relayed)
                return await ResponseRelay(self._runtime, self._sessions, peer, passage).relay(
                    request, response, relayed
                )
        finally:
            # A call that was cancelled, or lost, was still made.
            if not is_turned_away:
                passage.admit()
                self._abandon_unanswered(peer, passage)

    def _abandon_unanswered(self, peer: Peer, passage: RoutedMessage) -> None:
        for key, exchange in passage.awaited.items():
            if exchange and (peer.session, key) not in self._sessions.resumable:
                exchange.abandon()


def _is_malformed(passage: RoutedMessage) -> bool:
    answers = [exchange.plan.answer or {} for exchange in passage.exchanges]
    return all(error_code_of(answer) == MISMATCH for answer in answers)


def _own_response(passage: RoutedMessage) -> web.Response:
    if not passage.answers:
        return web.Response(status=202)
    return json_response(400 if _is_malformed(passage) else 200, passage.answers, is_batch=passage.is_batch)


def _refusal(status: int, cause: str, code: int | None = None) -> web.Response:
    return json_response(
        status, [encode_error(None, code or (INVALID_REQUEST if status < 500 else INTERNAL_ERROR), cause)]
    )


def listen(
    runtime: Runtime,
    connect: Callable[[], HttpUpstream],
    listening: ListenerSettings,
    announce: Callable[[str], None],
) -> None:
    """Until a signal. Requests in flight then get a few seconds to finish."""

    async def serve() -> None:
        upstream, stop = connect(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(NotImplementedError):
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
        try:
            proxy = HttpProxy(runtime, upstream, listening)
            # A client cancels a modern request by hanging up, and the server must see that.
            server = web.Server(proxy.handle, handler_cancellation=True, access_log=None)
            runner = web.ServerRunner(server, shutdown_timeout=1)
            await runner.setup()
            site = web.TCPSite(runner, listening.host, listening.port, backlog=1024)
            try:
                await site.start()
            except OSError as error:
                raise McpverError(
                    f"cannot listen on {listening.host}:{listening.port}: {error.strerror}; choose another address"
                ) from None
            host = f"[{listening.host}]" if ":" in listening.host else listening.host
            for path, rewriter in proxy.paths.items():
                announce(
                    f"Serving {rewriter.view.title} at http://{host}:{runner.addresses[0][1]}{path or '/'}"
                )
            await stop.wait()
            await site.stop()
            await proxy.drain()
            await runner.cleanup()
        finally:
            await upstream.close()

    try:
        asyncio.run(serve())
    finally:
        runtime.close()
