"""The proxy for clients on Streamable HTTP."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from aiohttp import web
from msgspec import Struct
from multidict import CIMultiDict

from mcpver.protocol.http_headers import METHOD_HEADER, build_request_headers, make_mismatch_reply
from mcpver.protocol.json_rpc import Frame, parse_frames
from mcpver.protocol.replies import (
    HEADER_MISMATCH,
    INTERNAL_ERROR,
    INVALID_REQUEST,
    PARSE_ERROR,
    RpcReply,
    error_code_of,
    make_error_reply,
)
from mcpver.rewrite.rewriter import Rewriter
from mcpver.rewrite.server_lists import build_list_params
from mcpver.serve.proxy.guarded.http_reply import GuardedResponseRelay, GuardedSessions
from mcpver.serve.proxy.http_reply import UNAUTHORISED_STATUSES, ResponseRelay, json_response, stream_response
from mcpver.serve.proxy.http_sessions import HttpSessions
from mcpver.serve.proxy.http_upstream import (
    UPSTREAM_ERRORS,
    HttpUpstream,
    ServerRefusedError,
    describe_failure,
    drop_hop_headers,
)
from mcpver.serve.proxy.origins import OriginCheck
from mcpver.serve.proxy.relay import RoutedMessage, encode_error, route_client_message
from mcpver.serve.runtime.internal_requests import run_with_server
from mcpver.serve.runtime.runtime import Peer, Runtime
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE, JsonObject, as_object

MAX_HELD_BYTES = 8 * MAX_BYTES
# Where the official SDKs put their OAuth endpoints. A client must reach them to answer a challenge.
_SIGN_IN_PATHS = ("/.well-known", "/authorize", "/token", "/register", "/revoke")
_DRAIN_SECONDS = 5
# Of the server's response to a request of our own, the headers that the caller needs with our answer.
_CALLERS_HEADERS = ("access-control-", "vary", "set-cookie")
_OTHER_CHARSET = re.compile(r'charset(?!=("?)utf-?8\1\s*(;|$))', re.IGNORECASE)


class ListenerSettings(Struct, frozen=True, kw_only=True):
    """Where the proxy listens, and which paths and origins it accepts."""

    host: str
    port: int
    # Further URL paths beside the server's own, each with the rewriter that serves it.
    mounts: Mapping[str, Rewriter]
    allowed_origins: Sequence[str]
    passed_paths: Sequence[str]


class HttpProxy:
    """Checks each HTTP request, takes it through the runtime and forwards it to the server."""

    def __init__(self, runtime: Runtime, upstream: HttpUpstream, listening: ListenerSettings) -> None:
        self._runtime, self._upstream = runtime, upstream
        self._origins = OriginCheck(listening.host, listening.allowed_origins)
        self._sessions = HttpSessions(runtime)
        self._guarded = GuardedSessions() if runtime.main.follows_lock else None
        own = {upstream.url.path.rstrip("/"): runtime.main}
        self.paths = own | {path.rstrip("/"): rewriter for path, rewriter in listening.mounts.items()}
        self._passed_paths = tuple(
            f"{path.rstrip('/')}/" for path in (*_SIGN_IN_PATHS, *listening.passed_paths)
        )
        self._held_bytes = 0

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        """Answers one HTTP request."""
        received = _read_headers(request)
        if refusal := self._origins.find_refusal(received.get("host"), received.get("origin")):
            return _refuse(403, refusal)
        rewriter = self.paths.get(request.path.rstrip("/"))
        if rewriter is None and not self._is_passed_path(request.path):
            return _refuse(
                404, f"there is nothing at this path; the server is at {next(iter(self.paths)) or '/'}"
            )
        size = 0
        try:
            chunks = []
            while chunk := await request.content.readany():
                size += len(chunk)
                self._held_bytes += len(chunk)
                if max(size, request.content_length or 0) > MAX_BYTES:
                    return _refuse(413, f"the message holds {TOO_LARGE}")
                if self._held_bytes > MAX_HELD_BYTES:
                    return _refuse(503, "too many large requests are in flight; try again")
                chunks.append(chunk)
            body = b"".join(chunks)
            chunks.clear()
            if rewriter is None:
                return await self._relay_unchanged(request, body)
            return await self._serve_mcp(request, rewriter, received, body)
        finally:
            self._held_bytes -= size

    async def drain(self) -> None:
        """Waits briefly for requests in flight, then drops the server's connections so that the rest fail."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while self._held_bytes:
                    await asyncio.sleep(0.05)
        await self._upstream.close()

    def _is_passed_path(self, path: str) -> bool:
        # No step may lead back out, to the server's own endpoint.
        is_plain = not ({"%", "\\", ";"} & set(path)) and ".." not in path
        return is_plain and f"{path}/".startswith(self._passed_paths)

    async def _relay_unchanged(self, request: web.BaseRequest, body: bytes) -> web.StreamResponse:
        url = self._upstream.url.origin().join(request.rel_url)
        headers = self._upstream.build_headers(request, with_configured=False)
        try:
            async with self._upstream.send_once(request.method, url, headers, body) as response:
                return await stream_response(request, response, drop_hop_headers(response.headers.items()))
        except UPSTREAM_ERRORS as error:
            return _refuse(502, describe_failure(error))

    async def _serve_mcp(
        self, request: web.BaseRequest, rewriter: Rewriter, received: dict[str, str], body: bytes
    ) -> web.StreamResponse:
        headers = self._upstream.build_headers(request)
        peer = self._sessions.identify_peer(rewriter, received, headers)
        if peer is None:
            return _refuse(404, "this session's pin is no longer served; initialize again")
        peer.query = request.query_string
        # Some servers decode the body as this header says, and would then read another message than we do.
        may_hide_names = peer.rewriter.view.hides_names or self._runtime.client_pins
        if may_hide_names and _OTHER_CHARSET.search(received.get("content-type", "")):
            return _refuse(415, "a message must be UTF-8")
        frames: list[Frame] = []
        # Only a POST carries messages, so no other body gets past the rewriter.
        routed = RoutedMessage(False)
        try:
            if request.method == "POST":
                try:
                    frames, routed.is_batch = parse_frames(body)
                except ValueError:
                    return _refuse(400, "the message is not JSON, or is nested too deep", PARSE_ERROR)
                routed.awaited = {f.id: None for f in frames if f.method and f.id is not None}
                if self._guarded:
                    self._guarded.note_requests(peer.session, frames)
                routed, own_headers = await self._route(request, peer, headers, body, frames, routed.is_batch)
                if routed.data is None:
                    refusal = _check_method_header(frames, received) if self._guarded else None
                    response = _build_own_response(routed) if refusal is None else refusal
                    response.headers.extend(own_headers)
                    return response
            relay = self._build_relay(peer, routed)
            return await relay.wait_for(request, self._forward(request, peer, headers, routed, relay))
        except ServerRefusedError as error:
            return self._build_relay(peer, routed).report_refusal(error)
        except UPSTREAM_ERRORS as error:
            self._runtime.warn(describe_failure(error))
            return self._build_relay(peer, routed).report_failure(describe_failure(error))

    def _build_relay(self, peer: Peer, routed: RoutedMessage) -> ResponseRelay:
        if self._guarded:
            return GuardedResponseRelay(self._runtime, self._sessions, self._guarded, peer, routed)
        return ResponseRelay(self._runtime, self._sessions, peer, routed)

    async def _route(
        self,
        request: web.BaseRequest,
        peer: Peer,
        headers: CIMultiDict[str],
        body: bytes,
        frames: list[Frame],
        is_batch: bool,
    ) -> tuple[RoutedMessage, list[tuple[str, str]]]:
        """Rewrites a message, and gives it with the headers for an answer of mcpver's own.

        If mcpver answers all of it, the server still gets to check the credentials.
        """
        has_asked = False
        own_headers: list[tuple[str, str]] = []
        failures: list[Exception] = []

        async def ask(method: str, params: JsonObject) -> RpcReply:
            nonlocal has_asked
            has_asked = True
            try:
                reply, received = await self._upstream.ask(
                    self._upstream.build_url(request), headers, method, params
                )
            except (ServerRefusedError, *UPSTREAM_ERRORS) as error:
                if isinstance(error, ServerRefusedError) and error.status == 401:
                    raise
                # The server may still take a call from a caller to whom it gives no list.
                failures.append(error)
                return make_error_reply(INTERNAL_ERROR, f"mcpver: the server gave no {method}")
            own_headers[:] = [
                item for item in received.items() if item[0].lower().startswith(_CALLERS_HEADERS)
            ]
            return reply

        routed = await run_with_server(route_client_message(self._runtime, peer, body, frames, is_batch), ask)
        if routed.data is None and routed.exchanges and not _has_only_header_mismatches(routed):
            # The server decides who may be told anything, so its challenge comes before our answer.
            if not has_asked:
                params = {} if is_batch else as_object(frames[0].body().get("params"))
                await ask("tools/list", build_list_params(params))
            if failures:
                raise failures[0]
            routed.admit()
        return routed, own_headers

    async def _forward(
        self,
        request: web.BaseRequest,
        peer: Peer,
        headers: CIMultiDict[str],
        routed: RoutedMessage,
        relay: ResponseRelay,
    ) -> web.StreamResponse:
        has_new_headers = False
        for exchange in routed.exchanges:
            for name, value in (exchange.handling.headers or {}).items():
                has_new_headers = True
                headers.popall(name, None)
                if value is not None:
                    headers[name] = value
        url, is_unauthorised = self._upstream.build_url(request), False
        try:
            async with self._upstream.send(request.method, url, headers, routed.data) as response:
                is_unauthorised = response.status in UNAUTHORISED_STATUSES
                if not is_unauthorised:
                    routed.admit()
                if has_new_headers and response.status == 400:
                    # Its schema may have changed.
                    peer.rewriter.known.schemas.clear()
                relayed = drop_hop_headers(response.headers.items())
                is_handshake = response.ok and any(frame.method == "initialize" for frame in routed.frames)
                self._sessions.note_response(relayed, peer, is_handshake=is_handshake)
                return await relay.relay(request, response, relayed)
        finally:
            # A call that was cancelled, or lost, was still made.
            if not is_unauthorised:
                routed.admit()
                self._abandon_unanswered(peer, routed)

    def _abandon_unanswered(self, peer: Peer, routed: RoutedMessage) -> None:
        for key, exchange in routed.awaited.items():
            if exchange and (peer.session, key) not in self._sessions.resumable:
                exchange.abandon()


def _read_headers(request: web.BaseRequest) -> dict[str, str]:
    """Returns the headers with names in lower case, and the values of a repeated header joined."""
    headers: dict[str, str] = {}
    for name, value in request.headers.items():
        key = name.lower()
        headers[key] = f"{headers[key]}, {value}" if key in headers else value
    return headers


def _has_only_header_mismatches(routed: RoutedMessage) -> bool:
    answers = [exchange.handling.answer or {} for exchange in routed.exchanges]
    return all(error_code_of(answer) == HEADER_MISMATCH for answer in answers)


def _check_method_header(frames: list[Frame], received: dict[str, str]) -> web.Response | None:
    """Refuses a request whose header lacks its method, as the server would if it got the request."""
    for frame in frames:
        if frame.method and frame.id is not None:
            expected = build_request_headers(frame.method, as_object(frame.body().get("params")))
            if expected and received.get(METHOD_HEADER) != expected[METHOD_HEADER]:
                message = make_mismatch_reply(METHOD_HEADER)["error"]["message"]
                return json_response(400, [encode_error(frame.id, HEADER_MISMATCH, message)])
    return None


def _build_own_response(routed: RoutedMessage) -> web.Response:
    if not routed.answers:
        return web.Response(status=202)
    return json_response(
        400 if _has_only_header_mismatches(routed) else 200, routed.answers, is_batch=routed.is_batch
    )


def _refuse(status: int, cause: str, code: int | None = None) -> web.Response:
    if code is None:
        code = INVALID_REQUEST if status < 500 else INTERNAL_ERROR
    return json_response(status, [encode_error(None, code, cause)])
