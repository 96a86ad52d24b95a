"""The runtime inside a Python server. It imports only the SDK that the server itself uses."""

from collections.abc import Awaitable, Callable
from functools import cache
from importlib.metadata import version
from typing import Any, TypeAlias

from mcpver.protocol.replies import INTERNAL_ERROR, RpcReply, make_error_reply
from mcpver.serve.runtime.callers import clean_label
from mcpver.serve.runtime.internal_requests import run_with_server
from mcpver.serve.runtime.runtime import Exchange, Peer, Runtime
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject
from mcpver.support.version import Version

# Runs a request through the rest of the server.
Onward: TypeAlias = Callable[[str, JsonObject], Awaitable[RpcReply]]
_MARK = "_has_mcpver"
_OLDEST_MCP = "1.9.3"


def find_low_level_server(server: object) -> Any:
    """The low-level server of either major version, which every high-level one wraps."""
    core = getattr(server, "_lowlevel_server", None) or getattr(server, "_mcp_server", None) or server
    if not hasattr(core, "create_initialization_options"):
        raise McpverError(
            f"mcpver.install takes a server of mcp 1, mcp 2 or FastMCP, not a {type(server).__name__}; "
            "for any other, use mcpver proxy"
        )
    if getattr(core, _MARK, False):
        raise McpverError("mcpver.install was already called on this server; call it once")
    if not _has_middleware(core):
        _check_mcp1_version()
    return core


def _has_middleware(core: Any) -> bool:
    """Only `mcp` 2 has it."""
    return isinstance(getattr(core, "middleware", None), list)


def _check_mcp1_version() -> None:
    """An older SDK dispatches requests in a way that would bypass the hook."""
    installed = version("mcp")
    if Version.parse(installed).precedes(Version.parse(_OLDEST_MCP)):
        raise McpverError(
            f"mcpver.install needs mcp {_OLDEST_MCP} or later, and this server has {installed}; "
            "upgrade mcp, or use mcpver proxy"
        )


def attach_runtime(core: Any, runtime: Runtime) -> None:
    setattr(core, _MARK, True)
    if _has_middleware(core):
        from mcpver.serve.middleware.mcp2 import hook
    else:
        from mcpver.serve.middleware.mcp1 import hook
    hook(core, runtime)


def peer_of(runtime: Runtime, context: Any, *, is_modern: bool = False, is_greeting: bool = False) -> Peer:
    """`context` is the SDK's, for one request."""
    peer = Peer(rewriter=runtime.main)
    if (given := getattr(context.request, "headers", None)) is not None:
        peer.headers = {name: ", ".join(given.getlist(name)) for name in given}
        peer.query = context.request.url.query
        peer.session = peer.headers.get("mcp-session-id", "")
        peer.client = clean_label(peer.headers.get("user-agent", "").partition("/")[0])
    greeting = None if is_modern else context.session.client_params
    if info := getattr(greeting, "client_info", None) or getattr(greeting, "clientInfo", None):
        runtime.greet(peer, {"name": info.name, "version": info.version})
    elif runtime.client_pins and peer.headers is not None and not (is_modern or is_greeting):
        _warn_of_stateless(runtime)
    return peer


@cache
def _warn_of_stateless(runtime: Runtime) -> None:
    runtime.warn(
        "a stateless server forgets the handshake, so pin_clients pins nobody; use mcpver proxy --pin-client"
    )


async def begun(runtime: Runtime, peer: Peer, method: str, params: JsonObject, onward: Onward) -> Exchange:
    async def ask(own_method: str, own_params: JsonObject) -> RpcReply:
        try:
            return await onward(own_method, own_params)
        except Exception as error:
            # The server's own code failed on a request of ours, which must not fail the caller's.
            return make_error_reply(
                INTERNAL_ERROR, f"The server's {own_method} failed ({type(error).__name__})."
            )

    return await run_with_server(runtime.begin(peer, method, params), ask)


async def finished(exchange: Exchange, method: str, params: JsonObject, onward: Onward) -> RpcReply:
    exchange.admit()
    if exchange.plan.answer:
        return exchange.plan.answer
    try:
        reply = await onward(method, exchange.plan.params or params)
    except BaseException:
        # It was cancelled, or it raised.
        exchange.abandon()
        raise
    return exchange.on_reply(reply) or reply
