"""Hooks the runtime into `mcp` 1. It has no middleware, so its table of handlers is wrapped."""

from functools import partial
from importlib import import_module
from typing import Any

from mcpver.protocol.replies import METHOD_NOT_FOUND, RpcReply, make_error_reply
from mcpver.serve.middleware.requests import dump_model, finish_exchange, identify_peer, start_exchange
from mcpver.serve.runtime.runtime import Runtime
from mcpver.support.json_value import JsonObject

# Imported by name, because mypy sees the types of the other major version.
types: Any = import_module("mcp.types")
McpError: Any = import_module("mcp").McpError

# By method, the stem of the names of its request and its result.
_TYPES = {
    "tools/call": "CallTool",
    "tools/list": "ListTools",
    "prompts/get": "GetPrompt",
    "prompts/list": "ListPrompts",
    "resources/list": "ListResources",
    "resources/templates/list": "ListResourceTemplates",
    "resources/read": "ReadResource",
    "completion/complete": "Complete",
    "tasks/result": "GetTaskPayload",
}
_REQUESTS = {
    method: getattr(types, f"{stem}Request")
    for method, stem in _TYPES.items()
    if hasattr(types, f"{stem}Request")
}
_METHODS = {request: method for method, request in _REQUESTS.items()}


class _WrappedHandlers(dict[type, Any]):
    """The server's table of handlers, in which `get` returns a handler that goes through the runtime.

    The SDK dispatches requests with `get`, and indexes the table for its own use. So handlers that are added
    later are wrapped too, and the list that the SDK validates calls against stays the server's own.
    """

    def __init__(self, server: Any, runtime: Runtime) -> None:
        super().__init__(server.request_handlers)
        self._server, self._runtime = server, runtime

    def get(self, key: type, default: Any = None) -> Any:
        return partial(self._handle, _METHODS[key]) if key in _METHODS else super().get(key, default)

    async def _handle(self, method: str, request: Any) -> Any:
        params = dump_model(request.params) if request.params else {}
        if params.get("arguments"):
            # The dump has turned a number beyond a double's range into null.
            params["arguments"] = request.params.arguments
        # The server's last reply, as JSON and as the SDK's own object.
        last_reply: RpcReply | None = None
        last_result: Any = None

        async def call_server(method: str, sent: JsonObject) -> RpcReply:
            nonlocal last_reply, last_result
            request_type = _REQUESTS[method]
            if request_type not in self:
                return make_error_reply(METHOD_NOT_FOUND, "Method not found")
            try:
                forwarded = request if sent is params else request_type(method=method, params=sent)
                last_result = await self[request_type](forwarded)
            except McpError as error:
                last_result = error.error
            key = "error" if isinstance(last_result, types.ErrorData) else "result"
            last_reply = {key: dump_model(last_result)}
            return last_reply

        peer = identify_peer(self._runtime, self._server.request_context)
        exchange = await start_exchange(self._runtime, peer, method, params, call_server)
        reply = await finish_exchange(exchange, method, params, call_server)
        if reply is last_reply:
            return last_result
        if "error" in reply:
            return types.ErrorData.model_validate(reply["error"])
        return types.ServerResult(getattr(types, f"{_TYPES[method]}Result").model_validate(reply["result"]))


def add_hooks(server: Any, runtime: Runtime) -> None:
    """Wraps the server's handlers and its capabilities, so that both go through the runtime."""
    server.request_handlers = _WrappedHandlers(server, runtime)
    own_capabilities = server.get_capabilities

    def get_capabilities(*arguments: Any, **options: Any) -> Any:
        own = own_capabilities(*arguments, **options)
        edited = runtime.main.edit_handshake({"result": {"capabilities": dump_model(own)}})
        return type(own).model_validate(edited["result"]["capabilities"]) if edited else own

    server.get_capabilities = get_capabilities
