"""Takes one request of a Python server through the runtime. The hooks for both SDK versions use it."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, TypeAlias

from mcpver.protocol.http_headers import SESSION_HEADER
from mcpver.protocol.replies import INTERNAL_ERROR, RpcReply, make_error_reply
from mcpver.serve.runtime.callers import read_user_agent
from mcpver.serve.runtime.internal_requests import run_with_server
from mcpver.serve.runtime.runtime import Exchange, Peer, Runtime
from mcpver.support.json_value import JsonObject

# Runs a request through the rest of the server.
CallServer: TypeAlias = Callable[[str, JsonObject], Awaitable[RpcReply]]


def identify_peer(
    runtime: Runtime, context: Any, *, is_modern: bool = False, is_handshake: bool = False
) -> Peer:
    """Works out who sent a request, from the SDK's `context` for it."""
    peer = Peer(rewriter=runtime.main)
    if (given := getattr(context.request, "headers", None)) is not None:
        peer.headers = {name: ", ".join(given.getlist(name)) for name in given}
        peer.query = context.request.url.query
        peer.session = peer.headers.get(SESSION_HEADER, "")
        peer.client = read_user_agent(peer.headers)
    handshake = None if is_modern else context.session.client_params
    # The two major versions of the SDK spell this field differently.
    if info := getattr(handshake, "client_info", None) or getattr(handshake, "clientInfo", None):
        runtime.identify_client(peer, {"name": info.name, "version": info.version})
    elif runtime.client_pins and peer.headers is not None and not (is_modern or is_handshake):
        _warn_of_stateless(runtime)
    return peer


@cache
def _warn_of_stateless(runtime: Runtime) -> None:
    """Warns that clients cannot be pinned. The cache makes it happen only once."""
    runtime.warn(
        "a stateless server forgets the handshake, so pin_clients pins nobody; use mcpver proxy --pin-client"
    )


async def start_exchange(
    runtime: Runtime, peer: Peer, method: str, params: JsonObject, call_server: CallServer
) -> Exchange:
    """Decides how a request is handled, asking the server for its list if that is needed."""

    async def ask(own_method: str, own_params: JsonObject) -> RpcReply:
        try:
            return await call_server(own_method, own_params)
        except Exception as error:
            # The server's own code failed on a request of ours, which must not fail the caller's.
            return make_error_reply(
                INTERNAL_ERROR, f"The server's {own_method} failed ({type(error).__name__})."
            )

    return await run_with_server(runtime.begin_exchange(peer, method, params), ask)


async def finish_exchange(
    exchange: Exchange, method: str, params: JsonObject, call_server: CallServer
) -> RpcReply:
    """Forwards the request, unless mcpver answers it itself, and returns the reply for the caller."""
    exchange.admit()
    if exchange.handling.answer:
        return exchange.handling.answer
    try:
        reply = await call_server(method, exchange.handling.params or params)
    except BaseException:
        # It was cancelled, or it raised.
        exchange.abandon()
        raise
    return exchange.on_reply(reply) or reply


def dump_model(model: Any) -> JsonObject:
    """Converts one of the SDK's models to the JSON that it would be sent as."""
    return dict(model.model_dump(by_alias=True, mode="json", exclude_none=True))
