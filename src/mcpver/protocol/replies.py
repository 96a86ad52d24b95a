"""The replies that the rewriter makes itself. A reply is a JSON-RPC response without its id."""

from typing import TypeAlias

from mcpver.support.json_value import JsonObject, as_object

Reply: TypeAlias = JsonObject

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

ENVELOPE = "io.modelcontextprotocol/"


def revision_of(params: JsonObject) -> object:
    """None in the legacy era, where the handshake has it."""
    return as_object(params.get("_meta")).get(f"{ENVELOPE}protocolVersion")


def failure(code: int, message: str) -> Reply:
    return {"error": {"code": code, "message": message}}


def code_of(reply: Reply) -> object:
    return as_object(reply.get("error")).get("code")


def success(params: JsonObject, result: JsonObject, *, is_cacheable: bool = False) -> Reply:
    """In the era of the request that had `params`."""
    if revision_of(params):
        hints = {"ttlMs": 0, "cacheScope": "private"} if is_cacheable else {}
        result = result | {"resultType": "complete"} | hints
    return {"result": result}


def refusal(kind: str, params: JsonObject, text: str) -> Reply:
    """A model reads a tool's error and can correct itself. A prompt has no such result."""
    if kind == "prompt":
        return failure(INVALID_PARAMS, text)
    return success(params, {"content": [{"type": "text", "text": text}], "isError": True})
