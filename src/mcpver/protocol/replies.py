"""JSON-RPC error codes, and the replies that mcpver makes itself."""

from typing import TypeAlias

from mcpver.protocol.meta_keys import PROTOCOL_VERSION
from mcpver.support.json_value import JsonObject, as_object

# A JSON-RPC response without its id.
RpcReply: TypeAlias = JsonObject

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022
USER_REJECTED = -1


def revision_of(params: JsonObject) -> object:
    """Gives the revision that a modern request names, or None for a legacy request."""
    return as_object(params.get("_meta")).get(PROTOCOL_VERSION)


def make_error_reply(code: int, message: str) -> RpcReply:
    """Makes a reply that holds a JSON-RPC error."""
    return {"error": {"code": code, "message": message}}


def error_code_of(reply: RpcReply) -> object:
    """Gives the code of a reply's error, or None if it has no error."""
    return as_object(reply.get("error")).get("code")


def make_result_reply(params: JsonObject, result: JsonObject, *, is_cacheable: bool = False) -> RpcReply:
    """Makes a reply that holds `result`, in the protocol of the request that had `params`."""
    if revision_of(params):
        hints = {"ttlMs": 0, "cacheScope": "private"} if is_cacheable else {}
        result = result | {"resultType": "complete"} | hints
    return {"result": result}


def make_refusal_reply(kind: str, params: JsonObject, text: str) -> RpcReply:
    """Makes the reply that refuses a call, with `text` as the reason.

    A model reads a tool's error result and can correct itself. A prompt has no such result.
    """
    if kind == "prompt":
        return make_error_reply(INVALID_PARAMS, text)
    return make_result_reply(params, {"content": [{"type": "text", "text": text}], "isError": True})
