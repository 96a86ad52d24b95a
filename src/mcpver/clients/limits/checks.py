"""The form of a provider's limits, and the checks that several providers share."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mcpver.diff.acceptance.limits import find_refusals
from mcpver.schema.reading.keywords import HOLDS_LIST, HOLDS_MAP, HOLDS_ONE
from mcpver.support.json_value import Json, JsonObject, as_object, as_text

DEFINITION_KEYWORDS = ("$defs", "definitions")


class LimitBreach(NamedTuple):
    """One way in which a tool exceeds a limit."""

    # The id of the lint rule that reports it.
    rule: str
    message: str


class LimitProfile(NamedTuple):
    """The limits of one client, API or mode."""

    # Takes a tool and the server's name.
    check_tool: Callable[[JsonObject, str], Iterator[LimitBreach]]
    max_tools: int | None = None
    max_instruction_bytes: int | None = None


def check_firm_limits(tool: JsonObject, *limits: str) -> Iterator[LimitBreach]:
    """Check some of the limits that `diff` also knows, by their names."""
    for refusal in find_refusals(tool):
        if refusal.limit not in limits:
            continue
        message = refusal.reason
        if refusal.limit == "array-items":
            message += f" ({'.'.join(refusal.path)})"
        yield LimitBreach("client-limit", message)


def check_prefixed_length(prefix: str, tool: JsonObject, max_length: int) -> Iterator[LimitBreach]:
    """Check the length of a tool's name once the client has put its prefix before it."""
    if len(prefix + tool["name"]) > max_length:
        message = f"with the prefix {prefix} a name fails, or is cut, above {max_length} characters"
        yield LimitBreach("client-risk", message)


def check_forbidden_keywords(subschemas: list[JsonObject], *keywords: str) -> Iterator[LimitBreach]:
    """Check that no subschema uses one of these keywords."""
    used = [keyword for keyword in keywords if any(keyword in subschema for subschema in subschemas)]
    if used:
        yield LimitBreach("client-limit", f"a schema may not use {', '.join(used)}")


def check_objects_are_closed(subschemas: list[JsonObject]) -> Iterator[LimitBreach]:
    """Check that every object forbids other properties, as the strict modes demand."""
    objects = [subschema for subschema in subschemas if subschema.get("type") == "object"]
    if any(subschema.get("additionalProperties") is not False for subschema in objects):
        yield LimitBreach("client-limit", "every object needs additionalProperties: false")


def walk_subschemas(schema: Json) -> Iterator[tuple[JsonObject, int]]:
    """Yield each subschema as it is written, root first, with how deep in the value it applies."""
    waiting = [(schema, 0)]
    for subschema, depth in waiting:
        if not isinstance(subschema, dict):
            continue
        yield subschema, depth
        for keyword, value in subschema.items():
            child_depth = depth + 1 if keyword in ("properties", "items") else depth
            waiting += [(child, child_depth) for child in _list_children(keyword, value)]


def _list_children(keyword: str, value: Json) -> list[Json]:
    if keyword in HOLDS_MAP or keyword in DEFINITION_KEYWORDS:
        return list(as_object(value).values())
    if keyword in HOLDS_ONE or keyword in HOLDS_LIST:
        return value if isinstance(value, list) else [value]
    return []


def list_subschemas(schema: Json) -> list[JsonObject]:
    """List each subschema as it is written, root first."""
    return [subschema for subschema, _ in walk_subschemas(schema)]


def list_property_names(subschemas: list[JsonObject]) -> list[str]:
    """List the names of the properties of all these subschemas."""
    return [name for subschema in subschemas for name in as_object(subschema.get("properties"))]


def count_optional_properties(subschemas: list[JsonObject]) -> int:
    """Count the properties that are not required."""
    count = 0
    for subschema in subschemas:
        required = read_list(subschema, "required")
        count += len([name for name in as_object(subschema.get("properties")) if name not in required])
    return count


def read_list(schema: JsonObject, keyword: str) -> list[Json]:
    """Give a keyword's list, or an empty list if it has any other value."""
    value = schema.get(keyword)
    return value if isinstance(value, list) else []


def read_input_schema(tool: JsonObject) -> JsonObject:
    """Give a tool's input schema, or an empty one."""
    return as_object(tool.get("inputSchema"))


def read_description(holder: JsonObject) -> str:
    """Give the description of a tool or a schema, or an empty string."""
    return as_text(holder.get("description"))
