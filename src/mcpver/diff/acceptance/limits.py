"""What major clients refuse although MCP allows it. Only firm limits, which hold under any server name."""

import re
from collections.abc import Iterator

from msgspec import Struct

from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.support.phrasing import show_value

_MAX_NAME = 64
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]+")
_PROPERTY_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_HOLDS_MEMBERS = frozenset({"additionalProperties", "items"})
_HOLDS_SCHEMAS = _HOLDS_MEMBERS | {"allOf", "anyOf", "contains", "else", "if", "not", "oneOf", "then"}


class ClientRefusal(Struct, frozen=True):
    """One reason why a client would refuse a tool."""

    # The name of the limit, by which `lint` selects it.
    limit: str
    # Property names from the root, with `*` for array items.
    path: tuple[str, ...]
    reason: str


def find_refusals(tool: JsonObject) -> Iterator[ClientRefusal]:
    """Find the firm limits that a tool exceeds."""
    yield from _check_name(as_text(tool.get("name")))
    schema = as_object(tool.get("inputSchema"))
    for keyword in ("anyOf", "oneOf", "allOf"):
        if keyword in schema:
            yield ClientRefusal(
                "root-combinator", (), f"the Claude API refuses {keyword} at the root of an input schema"
            )
    for name in as_object(schema.get("properties")):
        if not _PROPERTY_NAME.fullmatch(name):
            reason = f"the Claude API refuses the parameter name {show_value(name)} (up to 64 letters, digits, _ . -)"
            yield ClientRefusal("property-name", (name,), reason)
    yield from _check_subschemas(schema)


def _check_name(name: str) -> Iterator[ClientRefusal]:
    if not _TOOL_NAME.fullmatch(name):
        yield ClientRefusal(
            "name-characters", (), "the Claude and OpenAI APIs take only letters, digits, _ and - in a name"
        )
    if len(name) > _MAX_NAME:
        yield ClientRefusal(
            "name-length", (), f"the OpenAI API refuses a name of more than {_MAX_NAME} characters"
        )


def _check_subschemas(root: JsonObject) -> Iterator[ClientRefusal]:
    """Check the limits of VS Code, which reads the schema as it is written, without following `$ref`."""
    waiting: list[tuple[Json, tuple[str, ...]]] = [(root, ())]
    for node, path in waiting:
        if isinstance(node, list):
            waiting += [(member, path) for member in node]
        elif isinstance(node, dict):
            if node.get("type") == "array" and node.get("items") in (None, False):
                yield ClientRefusal("array-items", path, "VS Code refuses an array without items")
            for keyword, value in node.items():
                if keyword in _HOLDS_SCHEMAS:
                    waiting.append((value, (*path, "*") if keyword in _HOLDS_MEMBERS else path))
                elif keyword in ("properties", "patternProperties"):
                    waiting += [(child, (*path, name)) for name, child in as_object(value).items()]
                elif isinstance(value, bool) and keyword in ("exclusiveMinimum", "exclusiveMaximum"):
                    yield ClientRefusal("draft-04-bound", path, f"VS Code refuses a boolean {keyword}")
