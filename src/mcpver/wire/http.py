"""Streamable HTTP, and the older HTTP+SSE."""

import asyncio
import json
import threading
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2

from mcpver.model.about import __version__
from mcpver.model.errors import McpverError
from mcpver.model.json_value import MAX_BYTES, TOO_LARGE, JsonObject, TooDeepError, as_object, parse
from mcpver.wire.channel import HTTP_STATUS, Channel, ChannelLostError

_MAX_REDIRECTS = 5
_FAREWELL_SECONDS = 2
_EVENT_STREAM = "text/event-stream"


def _origin(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


class _HttpChannel(Channel):
    """Runs its requests on an event loop in a thread, so that a stalled one can always be dropped."""

    def __init__(self, url: str, headers: Mapping[str, str], auth: httpx2.Auth | None = None) -> None:
        super().__init__()
        try:
            self._url = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise McpverError(f"the URL is not valid: {error}") from None
        self._client = httpx2.AsyncClient(
            headers={"User-Agent": f"mcpver/{__version__}"}, auth=auth, timeout=None
        )
        self._client.headers.update(headers)
        self._loop = asyncio.new_event_loop()
        # Keeps `notifications/initialized` ahead of the request that follows it.
        self._in_order = asyncio.Lock()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def send(self, message: JsonObject) -> None:
        self._start(lambda: self._post_in_order(message))

    def close(self, *, gently: bool = True) -> None:
        if self._loop.is_closed():
            return
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(self._finish(), self._loop).result(2 * _FAREWELL_SECONDS)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(_FAREWELL_SECONDS)
        if not self._thread.is_alive():
            self._loop.close()

    @abstractmethod
    async def _post(self, message: JsonObject) -> None: ...

    async def _farewell(self) -> None:
        """Tells the server that the session is over, where it keeps one."""

    def _start(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        async def reporting_failure() -> None:
            try:
                await work()
            except McpverError as error:
                self.inbox.put(error)
            except httpx2.SSEError as error:
                self.inbox.put(McpverError(f"the server's event stream cannot be read: {error}"))
            except httpx2.TransportError as error:
                cause = str(error) or type(error).__name__
                self.inbox.put(ChannelLostError(f"the connection to {_origin(self._url)} failed ({cause})"))
            except Exception as error:  # Such as an OAuth failure. Unreported, it would look like a hang.
                cause = str(error.__cause__ if isinstance(error.__cause__, McpverError) else error)
                self.inbox.put(McpverError(f"the request to {_origin(self._url)} failed: {cause}"))

        asyncio.run_coroutine_threadsafe(reporting_failure(), self._loop)

    async def _post_in_order(self, message: JsonObject) -> None:
        async with self._in_order:
            if not _is_request(message):
                return await self._post(message)
        return await self._post(message)

    async def _finish(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        with suppress(Exception):
            await asyncio.wait_for(self._farewell(), _FAREWELL_SECONDS)
        await self._client.aclose()
        await self._loop.shutdown_asyncgens()

    @asynccontextmanager
    async def _exchange(
        self, method: str, url: httpx2.URL, headers: dict[str, str], message: JsonObject | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """Follows redirects by hand: the user's headers must never reach another origin."""
        body = None if message is None else json.dumps(message).encode()
        if body:
            headers = {**headers, "Content-Type": "application/json"}
        for _ in range(_MAX_REDIRECTS + 1):
            async with self._client.stream(method, url, headers=headers, content=body) as response:
                self.credentials.update(response.request.headers.get_list("Authorization"))
                if response.status_code in (401, 403):
                    raise McpverError(
                        f"{_origin(url)} refused access (HTTP {response.status_code}); "
                        "pass valid credentials with --bearer-env, --header or --oauth"
                    )
                if not response.has_redirect_location:
                    yield response
                    return
                url = self._within_origin(url.join(response.headers["Location"]), "redirects")
        raise McpverError(f"{_origin(url)} redirects more than {_MAX_REDIRECTS} times; check the URL")

    def _within_origin(self, url: httpx2.URL, verb: str) -> httpx2.URL:
        if _origin(url) != _origin(self._url):
            raise McpverError(
                f"the server {verb} to another origin, {_origin(url)}; if you trust it, use its URL directly"
            )
        return url.copy_with(userinfo=self._url.userinfo)

    async def _events(self, response: httpx2.Response) -> AsyncIterator[httpx2.ServerSentEvent]:
        async for event in httpx2.EventSource(response, max_event_size=MAX_BYTES):
            self._count(len(event.data) + 1)
            yield event

    async def _body(self, response: httpx2.Response) -> bytes:
        body = bytearray()
        async for chunk in response.aiter_bytes():
            self._count(len(chunk))
            body += chunk
            if len(body) > MAX_BYTES:
                raise McpverError(f"the server sent a reply of {TOO_LARGE}")
        return bytes(body)

    def _receive(self, data: bytes | str) -> list[JsonObject]:
        try:
            return self._deliver(parse(data))
        except TooDeepError as error:
            raise McpverError(f"the server sent {error}") from None
        except ValueError:
            return []

    async def _fail(self, request: JsonObject, response: httpx2.Response) -> None:
        """Answers a request for the server, with the JSON-RPC error of the body if it has one."""
        error: JsonObject = {}
        with suppress(ValueError):
            error = as_object(as_object(parse(await self._body(response))).get("error"))
        self._answer(request, response.status_code, {"message": response.reason_phrase, **error})

    def _answer(self, request: JsonObject, status: int, error: JsonObject) -> None:
        if _is_request(request):
            self.inbox.put({"id": request["id"], "error": {**error, HTTP_STATUS: status}})


class StreamableChannel(_HttpChannel):
    _session_id: str | None = None

    def _session_headers(self) -> dict[str, str]:
        headers = {"MCP-Protocol-Version": self.protocol_version, "Mcp-Session-Id": self._session_id}
        return {name: value for name, value in headers.items() if value}

    async def _post(self, message: JsonObject) -> None:
        headers = {"Accept": f"application/json, {_EVENT_STREAM}", **self._session_headers()}
        # A modern request names its revision in its body, and repeats it and the method in headers.
        meta = as_object(as_object(message.get("params")).get("_meta"))
        if revision := meta.get("io.modelcontextprotocol/protocolVersion"):
            headers |= {"MCP-Protocol-Version": revision, "Mcp-Method": message["method"]}
        async with self._exchange("POST", self._url, headers, message) as response:
            if not _is_request(message):
                return
            if not response.is_success:
                await self._fail(message, response)
                return
            if message["method"] == "initialize":
                self._session_id = response.headers.get("Mcp-Session-Id")
            if _is_event_stream(response):
                await self._follow(message, response)
            elif not _answers(self._receive(await self._body(response)), message):
                kind = response.headers.get("Content-Type", "an empty body")
                self._answer(message, response.status_code, {"message": f"no JSON-RPC reply, but {kind}"})

    async def _follow(self, request: JsonObject, response: httpx2.Response) -> None:
        """Reads a stream up to the reply. A legacy server may end it early, for the client to resume."""
        resume = await self._read_stream(request, response, ("", 0.1))
        while resume and resume[0]:
            await asyncio.sleep(resume[1])
            headers = {"Accept": _EVENT_STREAM, "Last-Event-ID": resume[0], **self._session_headers()}
            async with self._exchange("GET", self._url, headers) as resumed:
                if not _is_event_stream(resumed):
                    break
                resume = await self._read_stream(request, resumed, resume)
        if resume:
            self._answer(request, response.status_code, {"message": "the event stream ended without a reply"})

    async def _read_stream(
        self, request: JsonObject, response: httpx2.Response, resume: tuple[str, float]
    ) -> tuple[str, float] | None:
        """None once the request is answered; otherwise the (event id, delay) to resume with."""
        async for event in self._events(response):
            if event.event == "endpoint":
                self._answer(request, 405, {"message": "this is an HTTP+SSE endpoint"})
                return None
            if event.event == "message" and _answers(self._receive(event.data), request):
                return None
            resume = (event.id or resume[0], event.retry / 1000 if event.retry else resume[1])
        return resume

    async def _farewell(self) -> None:
        if self._session_id:
            async with self._exchange("DELETE", self._url, self._session_headers()):
                pass


class SseChannel(_HttpChannel):
    """One GET stream carries every reply, and its first event says where to POST."""

    def __init__(self, url: str, headers: Mapping[str, str], auth: httpx2.Auth | None = None) -> None:
        super().__init__(url, headers, auth)
        self._endpoint: asyncio.Future[httpx2.URL] = self._loop.create_future()
        self._start(self._listen)

    async def _listen(self) -> None:
        async with self._exchange("GET", self._url, {"Accept": _EVENT_STREAM}) as response:
            if not _is_event_stream(response):
                raise ChannelLostError(
                    f"a GET for HTTP+SSE got HTTP {response.status_code} and no event stream"
                )
            async for event in self._events(response):
                if event.event == "endpoint" and not self._endpoint.done():
                    self._endpoint.set_result(
                        self._within_origin(response.url.join(event.data), "sends its clients")
                    )
                elif event.event == "message":
                    self._receive(event.data)
        raise ChannelLostError("the server closed its event stream")

    async def _post(self, message: JsonObject) -> None:
        async with self._exchange("POST", await self._endpoint, {}, message) as response:
            if not response.is_success:
                await self._fail(message, response)


def _is_request(message: JsonObject) -> bool:
    return "id" in message and "method" in message


def _is_event_stream(response: httpx2.Response) -> bool:
    return response.is_success and response.headers.get("Content-Type", "").lower().startswith(_EVENT_STREAM)


def _answers(messages: list[JsonObject], request: JsonObject) -> bool:
    return any("method" not in message and message.get("id") == request["id"] for message in messages)
