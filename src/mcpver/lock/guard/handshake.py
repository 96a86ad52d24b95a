"""Rebuilds the server's reply to `initialize` or `server/discover` from what was approved."""

import re

from mcpver.lock.guard.prose import remove_prose
from mcpver.protocol.meta_keys import SERVER_INFO
from mcpver.support.json_value import JsonObject, as_object

# The fields that a client needs in order to connect. Any other could carry text that nobody approved.
_PROTOCOL_FIELDS = ("protocolVersion", "supportedVersions", "resultType", "capabilities")
_LIST_CAPABILITIES = ("tools", "prompts", "resources")
# A version is not locked, so it passes only if it has no room for a message.
_PLAIN_VERSION = r"v?\d{1,10}(\.\d{1,10}){0,3}([-+.]?[a-z]{1,5}\.?\d{0,10})?"


def read_server_info(result: JsonObject) -> JsonObject:
    """Gives what the server says of itself in a result, in either era."""
    return as_object(as_object(result.get("_meta")).get(SERVER_INFO, result.get("serverInfo")))


def choose_version(offered: str, approved: str) -> str:
    """Gives the version that the client is told."""
    return offered if re.fullmatch(_PLAIN_VERSION, offered) else approved


def build_handshake_result(
    method: str, result: JsonObject, server_info: JsonObject, instructions: str, *, must_list_tools: bool
) -> JsonObject:
    """Builds the result that the client gets. It says that lists may change, because the lock may."""
    built = remove_prose({key: result[key] for key in _PROTOCOL_FIELDS if key in result})
    capabilities = built["capabilities"] = as_object(built.get("capabilities"))
    if must_list_tools:
        capabilities["tools"] = as_object(capabilities.get("tools"))
    for name in _LIST_CAPABILITIES:
        if isinstance(capabilities.get(name), dict):
            capabilities[name] = capabilities[name] | {"listChanged": True}
    if method == "initialize":
        built["serverInfo"] = server_info
    else:
        built |= {"_meta": {SERVER_INFO: server_info}, "ttlMs": 0, "cacheScope": "private"}
    if instructions:
        built["instructions"] = instructions
    return built
