"""What the MCP specification recommends for a tool."""

import re
from collections.abc import Iterator

from mcpver.clients.limits.checks import LimitBreach, LimitProfile
from mcpver.support.json_value import JsonObject


def _check_tool(tool: JsonObject, _server: str) -> Iterator[LimitBreach]:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", tool["name"]):
        yield LimitBreach("client-risk", "a name should be up to 128 letters, digits, _, - and .")


LIMITS = LimitProfile(_check_tool)
