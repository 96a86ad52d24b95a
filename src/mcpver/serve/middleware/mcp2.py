"""Hooks the runtime into `mcp` 2, and so into FastMCP, which is built on it."""

from dataclasses import replace
from typing import Any

from mcp.shared.exceptions import MCPError
from mcp_types import ErrorData

from mcpver.protocol import headers as mirrored
from mcpver.protocol.replies import RpcReply, revision_of
from mcpver.serve.middleware.attach import begun, finished, peer_of
from mcpver.serve.runtime.internal_requests import run_with_server
from mcpver.serve.runtime.runtime import METHODS, Peer, Runtime
from mcpver.support.json_value import JsonObject


def hook(core: Any, runtime: Runtime) -> None:
    schema_of = getattr(core, "get_tool_input_schema", None)
    entries = runtime.main.view.entries
    # The SDK checks Mcp-Param headers before any middleware, and would refuse an old parameter's.
    respelled = {
        name for (kind, name), entry in entries.items() if kind == "tool" and (entry.moves or entry.is_old)
    }
    if respelled:
        core.get_tool_input_schema = lambda name: (
            None if name in respelled or not schema_of else schema_of(name)
        )

    async def middleware(context: Any, call_next: Any) -> Any:
        if context.method not in METHODS or context.request_id is None:
            return await call_next(context)
        params = dict(context.params or {})
        peer = peer_of(
            runtime, context, is_modern=bool(revision_of(params)), is_greeting=context.method == "initialize"
        )
        raised: list[MCPError] = []

        async def onward(method: str, sent: JsonObject) -> RpcReply:
            try:
                result = await call_next(
                    context if sent is params else replace(context, method=method, params=sent)
                )
            except MCPError as error:
                raised.append(error)
                return {"error": _plain(error.error)}
            return {"error" if isinstance(result, ErrorData) else "result": _plain(result)}

        exchange = await begun(runtime, peer, context.method, params, onward)
        call = exchange.plan.call
        is_unchecked = call and respelled and (call.name in respelled or not schema_of)
        if call and is_unchecked and call.kind == "tool" and not (call.is_rewritten or call.refusal):
            await _check_headers(peer, call.name, params, onward)
        reply = await finished(exchange, context.method, params, onward)
        if "error" not in reply:
            return reply["result"]
        error = ErrorData.model_validate(reply["error"])
        raise raised[-1] if raised and raised[-1].error == error else MCPError.from_error_data(error)

    # Outermost, so that the server's own authorisation sees the name that will run.
    core.middleware.insert(0, middleware)


async def _check_headers(peer: Peer, tool: str, params: JsonObject, onward: Any) -> None:
    if peer.headers is not None and revision_of(params):
        call = await run_with_server(peer.rewriter.schema_of(tool, params), onward), params.get("arguments")
        if header := mirrored.first_mismatch(peer.headers, call, call, is_listed=True):
            raise MCPError.from_error_data(ErrorData.model_validate(mirrored.mismatch(header)["error"]))


def _plain(value: Any) -> JsonObject:
    if hasattr(value, "model_dump"):
        return dict(value.model_dump(by_alias=True, mode="json", exclude_none=True))
    return dict(value or {})
