"""The runtime inside a Python server. It imports only the SDK that the server itself uses."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, TypeAlias

from mcpver.model.errors import McpverError
from mcpver.model.json_value import JsonObject
from mcpver.rewrite.replies import Reply
from mcpver.serve.asking import settled
from mcpver.serve.callers import fit
from mcpver.serve.runtime import Exchange, Peer, Runtime

# Runs a request through the rest of the server.
Onward: TypeAlias = Callable[[str, JsonObject], Awaitable[Reply]]
_MARK = "_has_mcpver"


def core_of(server: object) -> Any:
    """The low-level server of either major version, which every high-level one wraps."""
    core = getattr(server, "_lowlevel_server", None) or getattr(server, "_mcp_server", None) or server
    if not hasattr(core, "create_initialization_options"):
        raise McpverError(
            f"mcpver.install takes a server of mcp 1, mcp 2 or FastMCP, not a {type(server).__name__}; "
            "for any other, use mcpver proxy"
        )
    if getattr(core, _MARK, False):
        raise McpverError("mcpver.install was already called on this server; call it once")
    return core


def attach(core: Any, runtime: Runtime) -> None:
    setattr(core, _MARK, True)
    if isinstance(getattr(core, "middleware", None), list):
        from mcpver.serve.mcp2 import hook
    else:
        from mcpver.serve.mcp1 import hook
    hook(core, runtime)


def peer_of(runtime: Runtime, context: Any, *, is_modern: bool = False, is_greeting: bool = False) -> Peer:
    """`context` is the SDK's, for one request."""
    peer = Peer(rewriter=runtime.main)
    if (given := getattr(context.request, "headers", None)) is not None:
        peer.headers = {name: ", ".join(given.getlist(name)) for name in given}
        peer.session = peer.headers.get("mcp-session-id", "")
        peer.client = fit(peer.headers.get("user-agent", "").partition("/")[0])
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
    return await settled(runtime.begin(peer, method, params), onward)


async def finished(exchange: Exchange, method: str, params: JsonObject, onward: Onward) -> Reply:
    exchange.admit()
    if exchange.plan.answer:
        return exchange.plan.answer
    reply = await onward(method, exchange.plan.params or params)
    return exchange.on_reply(reply) or reply
