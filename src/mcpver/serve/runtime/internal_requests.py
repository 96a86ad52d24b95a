"""Requests that mcpver itself sends to the server, such as when the rewriter needs a list."""

import itertools
import os
from collections.abc import Awaitable, Callable
from typing import TypeVar

from mcpver.protocol.json_rpc import Frame
from mcpver.protocol.replies import RpcReply
from mcpver.rewrite.server_lists import MayAskServer
from mcpver.support.json_value import JsonObject, encode_json

T = TypeVar("T")

# No client's id can begin like this, nor another proxy's.
_INTERNAL_ID_PREFIX = f"mcpver-{os.urandom(6).hex()}-"
_numbers = itertools.count(1)


def build_internal_request(method: str, params: JsonObject) -> Frame:
    """Builds a request whose id no client can have used."""
    key = f"{_INTERNAL_ID_PREFIX}{next(_numbers)}"
    return Frame(
        encode_json({"jsonrpc": "2.0", "id": key, "method": method, "params": params}, sort=False),
        key,
        method,
        False,
    )


def is_internal_id(key: object) -> bool:
    """Tells whether this is the id of a request of mcpver's own."""
    return isinstance(key, str) and key.startswith(_INTERNAL_ID_PREFIX)


async def run_with_server(steps: MayAskServer[T], ask: Callable[[str, JsonObject], Awaitable[RpcReply]]) -> T:
    """Runs `steps` to its result, and sends each request that it yields through `ask`."""
    try:
        question = next(steps)
        while True:
            question = steps.send(await ask(*question))
    except StopIteration as end:
        value: T = end.value
        return value
