"""Hooks the runtime into `mcp` 1. It has no middleware, so its table of handlers is wrapped."""

from functools import partial
from importlib import import_module
from typing import Any

from mcpver.protocol.replies import METHOD_NOT_FOUND, RpcReply, make_error_reply
from mcpver.serve.middleware.attach import begun, finished, peer_of
from mcpver.serve.runtime.runtime import Runtime
from mcpver.support.json_value import JsonObject

# By import, because the types that mypy sees are those of the other major version.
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


class _Handlers(dict[type, Any]):
    """The SDK dispatches with `get`, and indexes for its own use. So handlers that are added later are
    wrapped too, and the list that it validates calls against stays the server's own."""

    def __init__(self, core: Any, runtime: Runtime) -> None:
        super().__init__(core.request_handlers)
        self._core, self._runtime = core, runtime

    def get(self, key: type, default: Any = None) -> Any:
        return partial(self._handle, _METHODS[key]) if key in _METHODS else super().get(key, default)

    async def _handle(self, method: str, request: Any) -> Any:
        params = _plain(request.params) if request.params else {}
        if params.get("arguments"):
            # The dump has turned a number beyond a double's range into null.
            params["arguments"] = request.params.arguments
        originals: list[tuple[RpcReply, Any]] = []

        async def onward(method: str, sent: JsonObject) -> RpcReply:
            kind = _REQUESTS[method]
            if kind not in self:
                return make_error_reply(METHOD_NOT_FOUND, "Method not found")
            try:
                result = await self[kind](request if sent is params else kind(method=method, params=sent))
            except McpError as error:
                result = error.error
            originals.append(
                ({"error" if isinstance(result, types.ErrorData) else "result": _plain(result)}, result)
            )
            return originals[-1][0]

        peer = peer_of(self._runtime, self._core.request_context)
        reply = await finished(
            await begun(self._runtime, peer, method, params, onward), method, params, onward
        )
        if originals and reply is originals[-1][0]:
            return originals[-1][1]
        if "error" in reply:
            return types.ErrorData.model_validate(reply["error"])
        return types.ServerResult(getattr(types, f"{_TYPES[method]}Result").model_validate(reply["result"]))


def hook(core: Any, runtime: Runtime) -> None:
    core.request_handlers = _Handlers(core, runtime)
    own_capabilities = core.get_capabilities

    def get_capabilities(*arguments: Any, **options: Any) -> Any:
        own = own_capabilities(*arguments, **options)
        edited = runtime.main.greeted({"result": {"capabilities": _plain(own)}})
        return type(own).model_validate(edited["result"]["capabilities"]) if edited else own

    core.get_capabilities = get_capabilities


def _plain(model: Any) -> JsonObject:
    return dict(model.model_dump(by_alias=True, mode="json", exclude_none=True))
