"""Starts the HTTP proxy on its address, and stops it cleanly on a signal."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from mcpver.serve.proxy.http import HttpProxy, ListenerSettings
from mcpver.serve.proxy.http_upstream import HttpUpstream
from mcpver.serve.runtime.runtime import Runtime
from mcpver.support.errors import McpverError


def run_http_proxy(
    runtime: Runtime,
    connect: Callable[[], HttpUpstream],
    settings: ListenerSettings,
    announce: Callable[[str], None],
) -> None:
    """Runs the HTTP proxy until a signal comes. Requests in flight then get a few seconds to finish."""

    async def serve() -> None:
        # Created here, because aiohttp needs a running event loop.
        upstream = connect()
        try:
            await _serve_until_signal(HttpProxy(runtime, upstream, settings), settings, announce)
        finally:
            await upstream.close()

    try:
        asyncio.run(serve())
    finally:
        runtime.close()


async def _serve_until_signal(
    proxy: HttpProxy, settings: ListenerSettings, announce: Callable[[str], None]
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # The event loop on Windows has no signal handlers.
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    # A client cancels a modern request by hanging up, and the server must see that.
    server = web.Server(proxy.handle, handler_cancellation=True, access_log=None)
    runner = web.ServerRunner(server, shutdown_timeout=1)
    await runner.setup()
    site = web.TCPSite(runner, settings.host, settings.port, backlog=1024)
    try:
        await site.start()
    except OSError as error:
        raise McpverError(
            f"cannot listen on {settings.host}:{settings.port}: {error.strerror}; choose another address"
        ) from None
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    # With port 0, the system has chosen one.
    port = runner.addresses[0][1]
    for path, rewriter in proxy.paths.items():
        announce(f"Serving {rewriter.view.title} at http://{host}:{port}{path or '/'}")
    await stop.wait()
    await site.stop()
    await proxy.drain()
    await runner.cleanup()
