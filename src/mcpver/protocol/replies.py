"""The replies that the rewriter makes itself. A reply is a JSON-RPC response without its id."""

from typing import TypeAlias

from mcpver.support.json_value import JsonObject, as_object

RpcReply: TypeAlias = JsonObject

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

ENVELOPE = "io.modelcontextprotocol/"


def revision_of(params: JsonObject) -> object:
    """None in the legacy era, where the handshake has it."""
    return as_object(params.get("_meta")).get(f"{ENVELOPE}protocolVersion")


def make_error_reply(code: int, message: str) -> RpcReply:
    return {"error": {"code": code, "message": message}}


def error_code_of(reply: RpcReply) -> object:
    return as_object(reply.get("error")).get("code")


def make_result_reply(params: JsonObject, result: JsonObject, *, is_cacheable: bool = False) -> RpcReply:
    """In the era of the request that had `params`."""
    if revision_of(params):
        hints = {"ttlMs": 0, "cacheScope": "private"} if is_cacheable else {}
        result = result | {"resultType": "complete"} | hints
    return {"result": result}


def make_refusal_reply(kind: str, params: JsonObject, text: str) -> RpcReply:
    """A model reads a tool's error and can correct itself. A prompt has no such result."""
    if kind == "prompt":
        return make_error_reply(INVALID_PARAMS, text)
    return make_result_reply(params, {"content": [{"type": "text", "text": text}], "isError": True})
