"""Puts a runtime between a client and a server, on stdio or HTTP. `proxy` and `guard` both start this way."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial

from msgspec import Struct

from mcpver.rewrite.rewriter import Rewriter
from mcpver.serve.runtime.runtime import Runtime
from mcpver.sources.access import prepare_authentication, prepare_command, timeout_for
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError


class HttpListener(Struct, frozen=True):
    """How clients reach an HTTP proxy."""

    address: tuple[str, int]
    allowed_origins: Sequence[str] = ()


def parse_address(text: str) -> tuple[str, int]:
    """Parses HOST:PORT. A port alone means loopback, so nothing is exposed by default."""
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or len(port) > 5 or int(port) > 65_535 or "/" in host:
        raise McpverError(f"{text} is no address; write it as 127.0.0.1:8000, or as a port alone")
    return host.strip("[]") or "127.0.0.1", int(port)


def check_can_serve(source: Source, settings: SourceSettings, listener: HttpListener | None) -> None:
    """Raises McpverError if this server cannot be served in this way."""
    if not source.is_live:
        raise McpverError(f"{source.label} is no running server; give a URL, a package or -- COMMAND ARGS")
    if listener and source.kind != "url":
        raise McpverError(
            "--listen needs a server at a URL; start it on HTTP, or leave --listen out for stdio"
        )
    if listener and settings.oauth:
        raise McpverError("with --listen each caller signs in for itself; leave --oauth out")
    if source.kind == "url":
        # Reading the origin raises McpverError if the URL is malformed.
        _ = source.origin


def serve_http(
    runtime: Runtime,
    source: Source,
    settings: SourceSettings,
    listener: HttpListener,
    tell: Callable[[str], None],
    *,
    mounts: Mapping[str, Rewriter] | None = None,
    passed_paths: Sequence[str] = (),
) -> None:
    """Serves any number of clients, until a signal comes."""
    from mcpver.serve.proxy.http import ListenerSettings
    from mcpver.serve.proxy.http_listener import run_http_proxy
    from mcpver.serve.proxy.http_upstream import HttpUpstream

    # Called only to refuse a header that HTTP does not allow.
    prepare_authentication(source.target, settings)
    host, port = listener.address
    listening = ListenerSettings(
        host=host,
        port=port,
        mounts=mounts or {},
        allowed_origins=listener.allowed_origins,
        passed_paths=passed_paths,
    )
    run_http_proxy(
        runtime,
        partial(HttpUpstream, source.target, settings.headers, timeout_for(source, settings)),
        listening,
        tell,
    )


def serve_stdio(
    runtime: Runtime, source: Source, settings: SourceSettings, tell: Callable[[str], None]
) -> None:
    """Serves one client, until it hangs up."""
    from mcpver.serve.proxy.guarded.stdio import GuardedStdioProxy
    from mcpver.serve.proxy.stdio import StdioProxy
    from mcpver.serve.proxy.upstream import ChildUpstream, Upstream

    timeout = timeout_for(source, settings)
    with ExitStack() as stack:
        upstream: Upstream
        if source.kind == "url":
            from mcpver.serve.proxy.remote import RemoteUpstream

            auth = prepare_authentication(source.target, settings)
            upstream = RemoteUpstream(source.target, settings.headers, auth, timeout, runtime.main)
        else:
            upstream = ChildUpstream(
                *stack.enter_context(prepare_command(source, settings, timeout)), settings.folder
            )
        # Streams of our own: the interpreter's would be flushed at exit, while a thread may be blocked in them.
        streams = (os.fdopen(0, "rb", closefd=False), os.fdopen(1, "wb", closefd=False))
        proxy_type = GuardedStdioProxy if runtime.main.follows_lock else StdioProxy
        try:
            proxy_type(runtime, upstream, streams, timeout, tell).run()
        except McpverError as error:
            raise McpverError(f"{source.label}: {error.message}") from None
