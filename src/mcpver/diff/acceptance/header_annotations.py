"""Checks `x-mcp-header`. Revision 2026-07-28 makes clients drop a tool that misuses it."""

import re
from collections.abc import Iterator

from mcpver.diff.acceptance.fault import DROPS_TOOL, AcceptanceFault
from mcpver.schema.reading.keywords import may_have_keyword
from mcpver.schema.reading.subschemas import walk_subschemas
from mcpver.support.json_value import Json, as_text
from mcpver.support.phrasing import show_value

_KEYWORD = "x-mcp-header"
_HTTP_TOKEN = r"[A-Za-z0-9_!#$%&'*+.^`|~-]+"


def find_header_faults(input_schema: Json) -> Iterator[AcceptanceFault]:
    """Find each use of `x-mcp-header` that the specification forbids."""
    if not may_have_keyword(input_schema, _KEYWORD):
        return
    taken: set[str] = set()
    for location, node in walk_subschemas(input_schema):
        if _KEYWORD not in node:
            continue
        name = as_text(node[_KEYWORD]).lower()
        if set(location[::2]) != {"properties"}:
            check, problem = "header-place", "is not on a parameter that is reached through properties alone"
        elif not re.fullmatch(_HTTP_TOKEN, as_text(node[_KEYWORD])):
            check, problem = (
                "header-name",
                f"is {show_value(node[_KEYWORD])}, which is not an HTTP header name",
            )
        elif node.get("type") not in ("string", "integer", "boolean"):
            check, problem = "header-type", 'needs a type of "string", "integer" or "boolean"'
        elif name in taken:
            check, problem = "header-repeated", "names the same header as another parameter"
        else:
            taken.add(name)
            continue
        yield AcceptanceFault(DROPS_TOOL, check, ("inputSchema", *location, _KEYWORD), problem)
