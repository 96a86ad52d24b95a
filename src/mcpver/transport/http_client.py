"""HTTP requests to one origin, for code that has no event loop of its own."""

import asyncio
import threading
from collections.abc import AsyncIterator, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2

from mcpver.support.about import USER_AGENT
from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE
from mcpver.transport.channel import ChannelLostError

EVENT_STREAM = "text/event-stream"
_MAX_REDIRECTS = 5
_CLOSING_SECONDS = 2


class HttpClient:
    """Runs its requests on an event loop in a thread, so that a stalled one can always be dropped."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        auth: httpx2.Auth | None,
        connect_timeout: float | None = None,
    ) -> None:
        try:
            self.url = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise McpverError(f"the URL is not valid: {error}") from None
        # The Authorization values that were sent.
        self.credentials: set[str] = set()
        self._client = httpx2.AsyncClient(
            headers={"User-Agent": USER_AGENT},
            auth=auth,
            timeout=httpx2.Timeout(None, connect=connect_timeout),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2),
        )
        self._client.headers.update(headers)
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()

    def start(self, work: Coroutine[Any, Any, None]) -> Future[None]:
        """Runs a coroutine on the client's event loop. Any thread may call it."""
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def close(self, session_headers: dict[str, str] | None) -> None:
        """Drops all open requests. Given the headers of a session, it also tells the server to end that."""
        if self.loop.is_closed():
            return
        with suppress(TimeoutError):
            self.start(self._finish(session_headers)).result(2 * _CLOSING_SECONDS)
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join(_CLOSING_SECONDS)
        if not self._thread.is_alive():
            self.loop.close()

    @asynccontextmanager
    async def exchange(
        self, method: str, headers: dict[str, str], body: bytes | None = None, url: httpx2.URL | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """Makes a request, and gives the response before its body is read.

        It follows redirects by hand, because the user's headers must never reach another origin.
        """
        url = url or self.url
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
                url = self.require_same_origin(url.join(response.headers["Location"]), "redirects")
        raise McpverError(f"{_origin(url)} redirects more than {_MAX_REDIRECTS} times; check the URL")

    def require_same_origin(self, url: httpx2.URL, verb: str) -> httpx2.URL:
        """Gives a URL that the server named, with our login. Raises McpverError for another origin."""
        if _origin(url) != _origin(self.url):
            raise McpverError(
                f"the server {verb} to another origin, {_origin(url)}; if you trust it, use its URL directly"
            )
        return url.copy_with(userinfo=self.url.userinfo)

    def explain_error(self, error: Exception) -> McpverError:
        """Turns a request's failure into an error that names the origin, and no secret part of the URL."""
        if isinstance(error, McpverError):
            return error
        if isinstance(error, httpx2.SSEError):
            return McpverError(f"the server's event stream cannot be read: {error}")
        if isinstance(error, httpx2.TransportError):
            cause = str(error) or type(error).__name__
            return ChannelLostError(f"the connection to {_origin(self.url)} failed ({cause})")
        # Such as an OAuth failure.
        cause = str(error.__cause__ if isinstance(error.__cause__, McpverError) else error)
        return McpverError(f"the request to {_origin(self.url)} failed: {cause}")

    async def _finish(self, session_headers: dict[str, str] | None) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        if session_headers:
            with suppress(Exception):
                async with asyncio.timeout(_CLOSING_SECONDS), self.exchange("DELETE", session_headers):
                    pass
        await self._client.aclose()
        await self.loop.shutdown_asyncgens()


async def read_body(response: httpx2.Response) -> bytes:
    """Reads a whole body. Raises McpverError if it passes the size limit."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_BYTES:
            raise McpverError(f"the server sent a reply of {TOO_LARGE}")
    return bytes(body)


def read_events(response: httpx2.Response) -> httpx2.EventSource:
    """Gives the server-sent events of a response."""
    return httpx2.EventSource(response, max_event_size=MAX_BYTES)


def is_event_stream(response: httpx2.Response) -> bool:
    """Tells whether a response is a successful stream of server-sent events."""
    return response.is_success and response.headers.get("Content-Type", "").lower().startswith(EVENT_STREAM)


def _origin(url: httpx2.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"
