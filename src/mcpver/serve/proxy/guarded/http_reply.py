"""The server's response to one HTTP request, on its way back through the guard."""

import asyncio
import itertools
import re
from collections.abc import Awaitable, Collection
from contextlib import suppress

import aiohttp
from aiohttp import web
from multidict import CIMultiDict

from mcpver.protocol.event_stream import Event, EventSplitter, event_of
from mcpver.protocol.http_headers import LAST_EVENT_HEADER
from mcpver.protocol.json_rpc import Frame, RequestId, encode_reply, join_messages, parse_frames
from mcpver.protocol.replies import INTERNAL_ERROR, UNSUPPORTED_VERSION
from mcpver.serve.proxy.guarded.announcements import (
    CHECK_SECONDS,
    LIST_CAPABILITIES,
    OPENING_SECONDS,
    Announcer,
)
from mcpver.serve.proxy.guarded.screen import Screen, match_id
from mcpver.serve.proxy.http_reply import NO_REPLY, ResponseRelay, refuse_sse_endpoint, send_body
from mcpver.serve.proxy.http_sessions import MAX_REMEMBERED, HttpSessions
from mcpver.serve.proxy.http_upstream import (
    EVENT_STREAM,
    UPSTREAM_ERRORS,
    ServerRefusedError,
    describe_failure,
    read_body,
)
from mcpver.serve.proxy.relay import RoutedMessage
from mcpver.serve.runtime.runtime import Exchange, Peer, Runtime
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_list, as_object, as_text
from mcpver.support.recent_cache import RecentCache

_ANSWERED_LISTS = ("tools/list", "prompts/list", "resources/templates/list")
_KEEP_ALIVE = b":\n\n"
# Clients and gateways give up on a stream that is silent for long.
_CHECKS_PER_KEEP_ALIVE = 30
# Some clients end a line at characters other than CR and LF.
_PRINTABLE = re.compile(rb"[ -~]+")
_REVISION = re.compile(r"\d{4}-\d\d-\d\d")
_NO_STREAM_STATUSES = (405, 501)
# A web framework gives these for a route that is missing, and an MCP server for a session that has ended.
_NO_ROUTE_STATUSES = (400, 404)


class GuardedSessions:
    """What the guard remembers of legacy clients from one HTTP request to the next."""

    def __init__(self) -> None:
        # The forwarded requests whose reply may come on a resumed stream, also a second time if it was lost.
        self.resumable: RecentCache[tuple[str, RequestId], Exchange | None] = RecentCache(MAX_REMEMBERED)
        # The requests for lists. The server chooses session ids, and could give one to two callers.
        self.lists: RecentCache[tuple[str, RequestId], None] = RecentCache(MAX_REMEMBERED)
        # How many changes each session knows of, so that one between two of its streams is not lost.
        self.announced: RecentCache[str, int] = RecentCache(MAX_REMEMBERED)
        # The capabilities of any handshake so far.
        self.capabilities: set[str] = set()

    def note_requests(self, session: str, frames: list[Frame]) -> None:
        """Notes the requests that the server must never answer, before it learns of them."""
        for frame in frames:
            if session and frame.id is not None and frame.method in _ANSWERED_LISTS:
                self.lists.store((session, frame.id), None)


class GuardedResponseRelay(ResponseRelay):
    """Builds the client's response from the server's messages that pass the screen, and from nothing else."""

    def __init__(
        self,
        runtime: Runtime,
        sessions: HttpSessions,
        guarded: GuardedSessions,
        peer: Peer,
        routed: RoutedMessage,
    ) -> None:
        super().__init__(runtime, sessions, peer, routed)
        self._guarded, self._screen = guarded, Screen(runtime, peer)
        self._screen.note_requests(routed.frames)
        self._announcer: Announcer | None = None
        self._announcing: asyncio.Task[None] | None = None
        # The client's event stream.
        self._out: web.StreamResponse | None = None
        self._is_open = asyncio.Event()
        self._is_resumed = False
        self._replayed: set[RequestId] = set()

    def report_refusal(self, refusal: ServerRefusedError) -> web.Response:
        errors = self._answer_with_error(_reword_list_error(refusal))
        body = join_messages(errors, is_batch=self._is_batch)
        return web.Response(status=refusal.status, headers=_with_type(refusal.headers), body=body)

    async def wait_for(
        self, request: web.BaseRequest, forwarding: Awaitable[web.StreamResponse]
    ) -> web.StreamResponse:
        if request.method == "GET":
            self._is_resumed = LAST_EVENT_HEADER in request.headers
            lists: Collection[str] = self._guarded.capabilities or LIST_CAPABILITIES
            announced = self._guarded.announced.get(self._peer.session, 0)
            self._announcer = Announcer(self._peer.rewriter, lists, announced)
        if not self._announcer and not self._screen.subscriptions:
            return await forwarding
        self._announcing = asyncio.create_task(self._announce_changes(request))
        try:
            return await forwarding
        except UPSTREAM_ERRORS as error:
            if self._out is None:
                raise
            await self._fail_requests(request, self._out, self._list_unanswered(), describe_failure(error))
            return self._out
        finally:
            self._announcing.cancel()

    async def relay(
        self, request: web.BaseRequest, response: aiohttp.ClientResponse, headers: CIMultiDict[str]
    ) -> web.StreamResponse:
        status, is_success = response.status, 200 <= response.status < 300
        if is_success and response.content_type == EVENT_STREAM:
            return await self._stream(request, headers, self._answers, response)
        body = await read_body(response.content)
        if self._lacks_stream(request, status, body):
            return await self._stream(request, headers, [], None)
        messages = self._screen_messages(body, only_replies=True) if is_success else []
        if self._list_unanswered() or not is_success:
            cause = NO_REPLY if is_success else f"the server answered with HTTP {status}"
            error = _find_error(body) or {"code": INTERNAL_ERROR, "message": f"mcpver: {cause}"}
            messages += self._answer_with_error(error)
        if self._is_taken_over():
            return await self._stream(request, headers, messages + self._answers, None)
        messages += self._answers
        if self._out is not None:
            return await self._write_events(request, headers, messages)
        if self._announcing:
            # It must not open a stream beside this response.
            self._announcing.cancel()
        if not messages:
            return web.Response(status=status, headers=_with_type(headers, None))
        body = join_messages(messages, is_batch=self._is_batch)
        return await send_body(request, 200 if is_success else status, _with_type(headers), body)

    def _lacks_stream(self, request: web.BaseRequest, status: int, body: bytes) -> bool:
        """Tells whether a legacy client asks for a stream of notifications, and the server has none."""
        if (
            request.method != "GET"
            or self._is_resumed
            or EVENT_STREAM not in request.headers.get("accept", "")
        ):
            return False
        if status in _NO_ROUTE_STATUSES:
            return not (self._peer.session and _find_error(body))
        return status in _NO_STREAM_STATUSES or 200 <= status < 300

    def _is_taken_over(self) -> bool:
        return any(subscription.is_taken_over for subscription in self._screen.subscriptions.values())

    def _list_unanswered(self) -> list[RequestId]:
        kept_open = {key for key, one in self._screen.subscriptions.items() if one.is_taken_over}
        return [key for key in self._awaited if key not in kept_open]

    def _answer_with_error(self, error: JsonObject) -> list[bytes]:
        """Answers every open request with this error. If there is none, it gives the error without an id."""
        data = encode_reply(None, {"error": error})
        if not self._awaited:
            return [data]
        frame = Frame(data, None, "", True)
        return [message for key in self._list_unanswered() for message in self._answer(frame, key)]

    async def _stream(
        self,
        request: web.BaseRequest,
        headers: CIMultiDict[str],
        first_messages: list[bytes],
        response: aiohttp.ClientResponse | None,
    ) -> web.StreamResponse:
        """Sends the events of `response` and the guard's own. Without one, it runs until the client hangs up."""
        out = await self._write_events(request, headers, first_messages)
        if response:
            await self._copy_events(request, response, out)
        if self._announcing and (not response or self._is_taken_over()):
            await self._announcing
        return out

    async def _write_events(
        self, request: web.BaseRequest, headers: CIMultiDict[str], messages: list[bytes]
    ) -> web.StreamResponse:
        """Writes to the client's stream, after opening it with these headers if it is not open yet."""
        if self._out is None:
            headers = _with_type(headers, EVENT_STREAM)
            headers["Cache-Control"] = "no-cache, no-transform"
            self._out = web.StreamResponse(headers=headers)
            await self._out.prepare(request)
        await self._out.write(b"".join(map(event_of, messages)))
        self._is_open.set()
        return self._out

    async def _announce_changes(self, request: web.BaseRequest) -> None:
        """Some servers send no headers until they have an event, so a change may have to open the stream."""
        with suppress(TimeoutError):
            async with asyncio.timeout(OPENING_SECONDS):
                await self._is_open.wait()
        with suppress(ConnectionError):
            for check in itertools.count():
                due = self._screen.take_due()
                if self._announcer:
                    due += self._announcer.take_due()
                if due:
                    await self._write_events(request, CIMultiDict(), due)
                elif self._out is not None and check % _CHECKS_PER_KEEP_ALIVE == 0:
                    await self._out.write(_KEEP_ALIVE)
                if due and self._announcer:
                    self._guarded.announced.store(self._peer.session, self._announcer.announced)
                await asyncio.sleep(CHECK_SECONDS)

    async def _copy_events(
        self, request: web.BaseRequest, response: aiohttp.ClientResponse, out: web.StreamResponse
    ) -> None:
        splitter, cause = EventSplitter(), NO_REPLY
        try:
            while chunk := await response.content.readany():
                for event in splitter.feed(chunk):
                    await out.write(self._rebuild_event(event))
        except UPSTREAM_ERRORS as error:
            cause = describe_failure(error)
            if isinstance(error, McpverError):
                self._is_resumable = False
        await self._fail_requests(request, out, self._list_unanswered(), cause)

    def _rebuild_event(self, event: Event) -> bytes:
        fields = event.fields()
        refuse_sse_endpoint(fields)
        kept = {
            name: fields[name] for name in (b"id", b"retry") if _PRINTABLE.fullmatch(fields.get(name, b""))
        }
        if b"id" in kept and self._peer.session and not self._is_resumable:
            self._is_resumable = True
            for key, exchange in self._awaited.items():
                needed = exchange if exchange and exchange.needs_reply else None
                self._guarded.resumable.store((self._peer.session, key), needed)
        head = b"".join(b"%s: %s\n" % field for field in kept.items())
        data = fields.get(b"data")
        if data == b"":
            # It only gives the client an id to resume from.
            return head + b"data: \n\n"
        is_message = fields.get(b"event") in (None, b"", b"message")
        messages = self._screen_messages(data, only_replies=False) if data and is_message else []
        if not messages:
            return head + _KEEP_ALIVE
        return b"".join(map(event_of, messages[:-1])) + head + event_of(messages[-1])

    def _screen_messages(self, data: bytes, *, only_replies: bool) -> list[bytes]:
        try:
            frames, _ = parse_frames(data)
        except ValueError:
            error = self._answer_unreadable(data)
            return [error] if error else []
        messages: list[bytes] = []
        for frame in frames:
            if frame.is_reply:
                messages += self._screen_reply(frame)
            elif frame.method and not only_replies:
                messages += self._screen.pass_unasked(frame)
        return messages

    def _screen_reply(self, frame: Frame) -> list[bytes]:
        if (key := match_id(frame.id, self._awaited)) is not None:
            return self._answer(frame, key)
        if self._is_resumed and frame.id is not None and frame.id not in self._replayed:
            request = (self._peer.session, frame.id)
            if request in self._guarded.resumable and request not in self._guarded.lists:
                self._replayed.add(frame.id)
                return [self._screen.pass_reply(frame, frame.id, self._guarded.resumable[request])]
        self._screen.note_dropped()
        return []

    def _answer(self, frame: Frame, key: RequestId) -> list[bytes]:
        if (messages := self._screen.take_over(frame, key)) is not None:
            return messages
        reply = self._screen.pass_reply(frame, key, self._awaited.pop(key))
        if self._screen.capabilities is not None:
            self._guarded.capabilities.update(self._screen.capabilities.keys() & set(LIST_CAPABILITIES))
            if self._peer.session:
                self._guarded.announced.store(self._peer.session, self._peer.rewriter.count_own_changes())
        return [reply]


def _with_type(headers: CIMultiDict[str], content_type: str | None = "application/json") -> CIMultiDict[str]:
    """Gives the headers for a body of the guard's own, so that the server cannot have it read another way."""
    headers = headers.copy()
    for name in ("Content-Type", "ETag"):
        headers.popall(name, None)
    if content_type:
        headers["Content-Type"] = content_type
    return headers


def _reword_list_error(refusal: ServerRefusedError) -> JsonObject:
    """Keeps of a refused list's error only what a client acts on, because it may hand the text to its model."""
    given = _find_error(refusal.body)
    code = given["code"] if isinstance(given.get("code"), int) else INTERNAL_ERROR
    error: JsonObject = {"code": code, "message": f"mcpver: the server answered with HTTP {refusal.status}"}
    if code == UNSUPPORTED_VERSION:
        supported = as_list(as_object(given.get("data")).get("supported"))
        error["data"] = {"supported": [one for one in supported if _REVISION.fullmatch(as_text(one))]}
    return error


def _find_error(body: bytes) -> JsonObject:
    with suppress(ValueError):
        for frame in parse_frames(body)[0]:
            if frame.is_reply and "code" in (error := as_object(frame.body().get("error"))):
                return error
    return {}
