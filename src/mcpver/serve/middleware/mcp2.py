"""Hooks the runtime into `mcp` 2, and so into FastMCP, which is built on it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from mcp.shared.exceptions import MCPError
from mcp_types import ErrorData

from mcpver.protocol import http_headers
from mcpver.protocol.replies import RpcReply, revision_of
from mcpver.serve.middleware.requests import (
    CallServer,
    dump_model,
    finish_exchange,
    identify_peer,
    start_exchange,
)
from mcpver.serve.runtime.internal_requests import run_with_server
from mcpver.serve.runtime.runtime import METHODS, Peer, Runtime
from mcpver.support.json_value import JsonObject


def add_hooks(server: Any, runtime: Runtime) -> None:
    """Adds the middleware that takes the server's requests through the runtime."""
    find_schema = getattr(server, "get_tool_input_schema", None)
    rewritten_tools = set()
    for (kind, name), entry in runtime.main.view.entries.items():
        if kind == "tool" and (runtime.main.view.pin or not entry.plan.is_empty):
            rewritten_tools.add(name)

    def is_header_check_ours(tool: str) -> bool:
        return bool(rewritten_tools) and (tool in rewritten_tools or not find_schema)

    def find_schema_for_sdk(tool: str) -> Any:
        if find_schema and tool not in rewritten_tools:
            return find_schema(tool)
        return None

    # The SDK checks Mcp-Param headers before any middleware, and would refuse an old parameter's.
    # It skips a tool whose schema it is not given, and the middleware then makes the check itself.
    if rewritten_tools:
        server.get_tool_input_schema = find_schema_for_sdk

    async def middleware(context: Any, call_next: Any) -> Any:
        if context.method not in METHODS or context.request_id is None:
            return await call_next(context)
        return await _handle_request(runtime, context, call_next, is_header_check_ours)

    # Outermost, so that the server's own authorisation sees the name that will run.
    server.middleware.insert(0, middleware)


async def _handle_request(
    runtime: Runtime, context: Any, call_next: Any, is_header_check_ours: Callable[[str], bool]
) -> Any:
    params = dict(context.params or {})
    peer = identify_peer(
        runtime, context, is_modern=bool(revision_of(params)), is_handshake=context.method == "initialize"
    )
    raised: list[MCPError] = []

    async def call_server(method: str, sent: JsonObject) -> RpcReply:
        forwarded = context if sent is params else replace(context, method=method, params=sent)
        try:
            result = await call_next(forwarded)
        except MCPError as error:
            raised.append(error)
            return {"error": _as_json(error.error)}
        return {"error" if isinstance(result, ErrorData) else "result": _as_json(result)}

    exchange = await start_exchange(runtime, peer, context.method, params, call_server)
    call = exchange.handling.call
    # The rewriter has already checked the headers of a call whose headers it sets.
    if (
        call
        and call.kind == "tool"
        and not (call.is_rewritten or call.refusal or exchange.handling.headers)
        and is_header_check_ours(call.name)
    ):
        await _check_headers(peer, call.name, params, call_server)
    reply = await finish_exchange(exchange, context.method, params, call_server)
    if "error" not in reply:
        return reply["result"]
    error = ErrorData.model_validate(reply["error"])
    if raised and raised[-1].error == error:
        raise raised[-1]
    raise MCPError.from_error_data(error)


async def _check_headers(peer: Peer, tool: str, params: JsonObject, call_server: CallServer) -> None:
    """Raises the error that the SDK would if an Mcp-Param header does not match its argument."""
    if peer.headers is not None and revision_of(params):
        call = (
            await run_with_server(peer.rewriter.schema_of(tool, params), call_server),
            params.get("arguments"),
        )
        if header := http_headers.first_mismatch(peer.headers, call, call, is_listed=True):
            raise MCPError.from_error_data(
                ErrorData.model_validate(http_headers.make_mismatch_reply(header)["error"])
            )


def _as_json(value: Any) -> JsonObject:
    """Converts what a handler returned, which is a model, a mapping or None."""
    if hasattr(value, "model_dump"):
        return dump_model(value)
    return dict(value or {})
