"""The server behind an HTTP proxy."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from mcpver.protocol import http_headers
from mcpver.protocol.event_stream import EventSplitter
from mcpver.protocol.json_rpc import parse_frames
from mcpver.protocol.replies import METHOD_NOT_FOUND, RpcReply, error_code_of
from mcpver.serve.proxy.origins import is_loopback
from mcpver.serve.runtime.internal_requests import build_internal_request
from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE, JsonObject

EVENT_STREAM = "text/event-stream"
# These describe one hop, or a coding that the proxy undoes.
_HOP_HEADERS = frozenset(
    {
        *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te"),
        *("trailer", "transfer-encoding", "upgrade", "expect", "host"),
        *("accept-encoding", "content-encoding", "content-length"),
    }
)
# Shorter than servers keep an idle connection. A request that meets a closing one could not be sent again.
_IDLE_SECONDS = 1.5
_MAX_REDIRECTS = 5

UPSTREAM_ERRORS = (aiohttp.ClientError, TimeoutError, McpverError)


class ServerRefusedError(Exception):
    """The server refused a request that was made in the caller's name, as it would have the caller's own."""

    def __init__(self, status: int, headers: CIMultiDict[str], body: bytes) -> None:
        self.status, self.headers, self.body = status, headers, body


class HttpUpstream:
    """Forwards clients' HTTP requests to the server, over a shared pool of connections."""

    def __init__(self, url: str, headers: Mapping[str, str], timeout: float) -> None:
        address = URL(url)
        self.url, self._timeout = address.with_user(None), timeout
        self._headers = dict(headers)
        if login := aiohttp.BasicAuth.from_url(address):
            self._headers.setdefault("authorization", login.encode())
        self._proxy = _find_system_proxy(self.url)
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=timeout),
            # One caller's cookies must never go out with another's request.
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        )

    async def close(self) -> None:
        """Drops every connection to the server."""
        await self._client.close()

    def build_headers(self, request: web.BaseRequest, *, with_configured: bool = True) -> CIMultiDict[str]:
        """Builds the headers to forward. `with_configured` adds those that the proxy was started with."""
        headers = drop_hop_headers(request.headers.items())
        if with_configured:
            headers.update(self._headers)
        # It has been checked, and to the server the proxy's own origin is a foreign one.
        if "origin" in headers and headers["origin"] == f"http://{request.host}":
            headers["origin"] = str(self.url.origin())
        return headers

    def build_url(self, request: web.BaseRequest) -> URL:
        """Builds the server's URL with the request's query, which cannot override the configured one."""
        if not request.query_string:
            return self.url
        given = {key: value for key, value in request.query.items() if key not in self.url.query}
        return self.url.extend_query(given)

    @asynccontextmanager
    async def send(
        self, method: str, url: URL, headers: CIMultiDict[str], body: bytes | None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Sends a request and follows redirects. A client that followed one itself would bypass the proxy."""
        for _ in range(_MAX_REDIRECTS + 1):
            async with self.send_once(method, url, headers, body) as response:
                if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                    yield response
                    return
                url = url.join(URL(response.headers["location"]))
                if url.origin() != self.url.origin() or response.status == 303:
                    raise McpverError("the server redirects elsewhere; give the proxy that URL")
        raise McpverError(f"the server redirects more than {_MAX_REDIRECTS} times")

    def send_once(
        self, method: str, url: URL, headers: CIMultiDict[str], body: bytes | None
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """Sends a request, and does not follow a redirect."""
        if self._client.closed:
            raise McpverError("the proxy is shutting down")
        return self._client.request(
            method, url, headers=headers, data=body or None, allow_redirects=False, proxy=self._proxy
        )

    async def ask(
        self, url: URL, caller: CIMultiDict[str], method: str, params: JsonObject
    ) -> tuple[RpcReply, CIMultiDict[str]]:
        """Sends a request of mcpver's own with the caller's headers. Returns the reply, and its headers."""
        request = build_internal_request(method, params)
        headers = CIMultiDict(
            (name, method if name.lower() == http_headers.METHOD_HEADER else value)
            for name, value in caller.items()
            if not name.lower().startswith((http_headers.NAME_HEADER, http_headers.PARAMETER_HEADER_PREFIX))
        )
        async with (
            asyncio.timeout(self._timeout),
            self.send("POST", url, headers, request.data) as response,
        ):
            relayed = drop_hop_headers(response.headers.items())
            if response.ok and response.content_type == EVENT_STREAM:
                splitter = EventSplitter()
                async for chunk in response.content.iter_any():
                    for event in splitter.feed(chunk):
                        if reply := reply_in(event.fields().get(b"data", b""), request.id):
                            return reply, relayed
            body = await read_body(response.content)
            reply = reply_in(body, request.id)
            if not response.ok and error_code_of(reply) != METHOD_NOT_FOUND:
                raise ServerRefusedError(response.status, relayed, body)
            if not reply:
                raise McpverError(f"the server did not answer {method}")
            return reply, relayed


def drop_hop_headers(headers: Iterable[tuple[str, str]]) -> CIMultiDict[str]:
    """Returns the headers without those that apply to a single connection."""
    return CIMultiDict([(name, value) for name, value in headers if name.lower() not in _HOP_HEADERS])


async def read_body(content: aiohttp.StreamReader) -> bytes:
    """Reads a whole response body. Raises McpverError if it is too large."""
    body = bytearray()
    while chunk := await content.readany():
        body += chunk
        if len(body) > MAX_BYTES:
            raise McpverError(f"the server sent a reply of {TOO_LARGE}")
    return bytes(body)


def reply_in(data: bytes, key: object) -> RpcReply:
    """Finds the reply with this id in a message or batch. It is empty if there is none."""
    with suppress(ValueError):
        for frame in parse_frames(data)[0]:
            if frame.is_reply and frame.id == key:
                return {name: value for name, value in frame.body().items() if name in ("result", "error")}
    return {}


def describe_failure(error: Exception) -> str:
    """Says why the server could not be reached, without the URL, which may hold a credential."""
    if isinstance(error, McpverError):
        return error.message
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"cannot connect to the server ({type(error.os_error).__name__})"
    return "the server timed out" if isinstance(error, TimeoutError) else "the connection to the server broke"


def _find_system_proxy(url: URL) -> str | None:
    """Reads the proxy settings once. aiohttp would read them for each request, in a thread."""
    is_direct = is_loopback(url.host or "") or proxy_bypass(url.host or "")
    return None if is_direct else getproxies().get(url.scheme)
