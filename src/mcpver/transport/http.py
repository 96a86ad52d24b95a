"""Streamable HTTP, and the older HTTP+SSE."""

import asyncio
import json
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any

import httpx2

from mcpver.protocol.headers import NAME, for_arguments, name_in, spelled
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, TooDeepError, as_object, parse_json
from mcpver.transport.channel import HTTP_STATUS, Channel, ChannelLostError
from mcpver.transport.http_client import (
    ACCEPT_BOTH,
    EVENT_STREAM,
    HttpClient,
    body_of,
    events_of,
    is_event_stream,
)


class _HttpChannel(Channel):
    _session_id: str | None = None

    def __init__(self, url: str, headers: Mapping[str, str], auth: httpx2.Auth | None = None) -> None:
        super().__init__()
        self._http = HttpClient(url, headers, auth)
        self.credentials = self._http.credentials
        # Keeps `notifications/initialized` ahead of the request that follows it.
        self._in_order = asyncio.Lock()

    def send(self, message: JsonObject) -> None:
        self._start(lambda: self._post_in_order(message))

    def close(self, *, gently: bool = True) -> None:
        self._http.close(self._session_headers() if self._session_id else None)

    @abstractmethod
    async def _post(self, message: JsonObject) -> None: ...

    def _session_headers(self) -> dict[str, str]:
        headers = {"MCP-Protocol-Version": self.protocol_version, "Mcp-Session-Id": self._session_id}
        return {name: value for name, value in headers.items() if value}

    def _start(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        async def reporting_failure() -> None:
            try:
                await work()
            except Exception as error:  # Unreported, it would look like a hang.
                self.inbox.put(self._http.explained(error))

        self._http.start(reporting_failure())

    async def _post_in_order(self, message: JsonObject) -> None:
        async with self._in_order:
            if not _is_request(message):
                return await self._post(message)
        return await self._post(message)

    async def _events(self, response: httpx2.Response) -> AsyncIterator[httpx2.ServerSentEvent]:
        async for event in events_of(response):
            self._count(len(event.data) + 1)
            yield event

    async def _body(self, response: httpx2.Response) -> bytes:
        body = await body_of(response)
        self._count(len(body))
        return body

    def _receive(self, data: bytes | str) -> list[JsonObject]:
        try:
            return self._deliver(parse_json(data))
        except TooDeepError as error:
            raise McpverError(f"the server sent {error}") from None
        except ValueError:
            return []

    async def _fail(self, request: JsonObject, response: httpx2.Response) -> None:
        """Answers a request for the server, with the JSON-RPC error of the body if it has one."""
        error: JsonObject = {}
        with suppress(ValueError):
            error = as_object(as_object(parse_json(await self._body(response))).get("error"))
        self._answer(request, response.status_code, {"message": response.reason_phrase, **error})

    def _answer(self, request: JsonObject, status: int, error: JsonObject) -> None:
        if _is_request(request):
            self.inbox.put({"id": request["id"], "error": {**error, HTTP_STATUS: status}})


class StreamableChannel(_HttpChannel):
    def listen(self) -> None:
        # Without a session, a server cannot tell which client a stream belongs to.
        if self._session_id:
            self._http.start(self._read_unasked_messages())

    async def _read_unasked_messages(self) -> None:
        # The stream is optional for a server, so its failure is none of the capture's.
        with suppress(httpx2.HTTPError, httpx2.SSEError, McpverError):
            headers = {"Accept": EVENT_STREAM, **self._session_headers()}
            async with self._http.exchange("GET", headers) as response:
                if is_event_stream(response):
                    async for event in self._events(response):
                        self._receive(event.data)

    async def _post(self, message: JsonObject) -> None:
        headers = {"Accept": ACCEPT_BOTH, **self._session_headers()}
        # A modern request names its revision in its body, and repeats it and the method in headers.
        params = as_object(message.get("params"))
        if revision := as_object(params.get("_meta")).get("io.modelcontextprotocol/protocolVersion"):
            headers |= {"MCP-Protocol-Version": revision, "Mcp-Method": message["method"]}
            if name := name_in(message["method"], params):
                headers |= {
                    NAME: spelled(name),
                    **for_arguments(self.schemas.get(name), params.get("arguments")),
                }
        async with self._http.exchange("POST", headers, json.dumps(message).encode()) as response:
            if not _is_request(message):
                return
            if not response.is_success:
                await self._fail(message, response)
                return
            if message["method"] == "initialize":
                self._session_id = response.headers.get("Mcp-Session-Id")
            if is_event_stream(response):
                await self._follow(message, response)
            elif not _answers(self._receive(await self._body(response)), message):
                kind = response.headers.get("Content-Type", "an empty body")
                self._answer(message, response.status_code, {"message": f"no JSON-RPC reply, but {kind}"})

    async def _follow(self, request: JsonObject, response: httpx2.Response) -> None:
        """Reads a stream up to the reply. A legacy server may end it early, for the client to resume."""
        resume = await self._read_stream(request, response, ("", 0.1))
        while resume and resume[0]:
            await asyncio.sleep(resume[1])
            headers = {"Accept": EVENT_STREAM, "Last-Event-ID": resume[0], **self._session_headers()}
            async with self._http.exchange("GET", headers) as resumed:
                if not is_event_stream(resumed):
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


class SseChannel(_HttpChannel):
    """One GET stream carries every reply, and its first event says where to POST."""

    def __init__(self, url: str, headers: Mapping[str, str], auth: httpx2.Auth | None = None) -> None:
        super().__init__(url, headers, auth)
        self._endpoint: asyncio.Future[httpx2.URL] = self._http.loop.create_future()
        self._start(self._listen)

    async def _listen(self) -> None:
        async with self._http.exchange("GET", {"Accept": EVENT_STREAM}) as response:
            if not is_event_stream(response):
                raise ChannelLostError(
                    f"a GET for HTTP+SSE got HTTP {response.status_code} and no event stream"
                )
            async for event in self._events(response):
                if event.event == "endpoint" and not self._endpoint.done():
                    self._endpoint.set_result(
                        self._http.within_origin(response.url.join(event.data), "sends its clients")
                    )
                elif event.event == "message":
                    self._receive(event.data)
        raise ChannelLostError("the server closed its event stream")

    async def _post(self, message: JsonObject) -> None:
        async with self._http.exchange(
            "POST", {}, json.dumps(message).encode(), await self._endpoint
        ) as response:
            if not response.is_success:
                await self._fail(message, response)


def _is_request(message: JsonObject) -> bool:
    return "id" in message and "method" in message


def _answers(messages: list[JsonObject], request: JsonObject) -> bool:
    return any("method" not in message and message.get("id") == request["id"] for message in messages)
