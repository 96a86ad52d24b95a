"""Lets the rewriter ask the server for a list."""

import itertools
import os
from collections.abc import Awaitable, Callable
from typing import TypeVar

from mcpver.protocol.json_rpc import Frame
from mcpver.protocol.replies import Reply
from mcpver.rewrite.rewriter import Asking
from mcpver.support.json_value import JsonObject, encode

T = TypeVar("T")

# No client's id can begin like this, nor another proxy's.
OWN_ID = f"mcpver-{os.urandom(6).hex()}-"
_numbers = itertools.count(1)


def own_request(method: str, params: JsonObject) -> Frame:
    key = f"{OWN_ID}{next(_numbers)}"
    return Frame(
        encode({"jsonrpc": "2.0", "id": key, "method": method, "params": params}, sort=False),
        key,
        method,
        False,
    )


async def settled(steps: Asking[T], ask: Callable[[str, JsonObject], Awaitable[Reply]]) -> T:
    try:
        question = next(steps)
        while True:
            question = steps.send(await ask(*question))
    except StopIteration as end:
        value: T = end.value
        return value
