"""What mcpver declares when it acts as a capable client, and how it answers what a server then asks."""

from mcpver.protocol.replies import METHOD_NOT_FOUND, USER_REJECTED
from mcpver.support.json_value import JsonObject

# Everything that real clients declare, and that a server may make a tool depend on.
MODERN_CAPABILITIES: JsonObject = {
    "roots": {},
    "sampling": {"tools": {}},
    "elicitation": {"form": {}, "url": {}},
    "extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}},
}
LEGACY_CAPABILITIES: JsonObject = {
    **MODERN_CAPABILITIES,
    "roots": {"listChanged": True},
    "tasks": {"requests": {"sampling": {"createMessage": {}}, "elicitation": {"create": {}}}},
}

_ANSWERS: dict[str, JsonObject] = {
    # Any folder named here would replace those that a filesystem server was started with.
    "roots/list": {"result": {"roots": []}},
    "elicitation/create": {"result": {"action": "cancel"}},
    "sampling/createMessage": {"error": {"code": USER_REJECTED, "message": "mcpver runs no model"}},
}


def answer_request(method: str, declared: JsonObject) -> JsonObject:
    """Gives the result or the error for a server's own request. It never grants anything."""
    if method == "ping":
        return {"result": {}}
    if declared and method in _ANSWERS:
        return _ANSWERS[method]
    return {"error": {"code": METHOD_NOT_FOUND, "message": "mcpver has not declared that capability"}}
