"""What each client or model API takes of a tool list, as of December 2026. docs/reference/lint.md lists the limits."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from mcpver.diff.acceptance import limits
from mcpver.schema.reading.keywords import HOLDS_LIST, HOLDS_MAP, HOLDS_ONE
from mcpver.support.json_value import Json, JsonObject, as_object, as_text


class LimitBreach(NamedTuple):
    rule: str
    message: str


class LimitProfile(NamedTuple):
    # Takes a tool and the server's name.
    check: Callable[[JsonObject, str], Iterator[LimitBreach]]
    most_tools: int | None = None
    most_instruction_bytes: int | None = None


Nodes: TypeAlias = Iterator[tuple[JsonObject, int]]

_ANTHROPIC_FORMATS = (
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "uri",
    "ipv4",
    "ipv6",
    "uuid",
)
_BOUNDS = (
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
)


def _mcp(tool: JsonObject, _server: str) -> Iterator[LimitBreach]:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", tool["name"]):
        yield LimitBreach("client-risk", "a name should be up to 128 letters, digits, _, - and .")


def _anthropic(tool: JsonObject, server: str) -> Iterator[LimitBreach]:
    yield from _firm(tool, "name-characters", "root-combinator", "property-name")
    if len(tool["name"]) > 128:
        yield LimitBreach("client-limit", "a name may have 128 characters")
    else:
        yield from _prefixed(f"mcp__{server}__", tool, 64)
    if len(_description(tool).encode(errors="replace")) > 2048:
        yield LimitBreach("client-risk", "Claude Code cuts a description at 2 KB")


def _openai(tool: JsonObject, _server: str) -> Iterator[LimitBreach]:
    yield from _firm(tool, "name-characters", "name-length")
    if len(_description(tool)) > 1024:
        yield LimitBreach("client-dated", "Azure has refused a description of more than 1,024 characters")


def _gemini(tool: JsonObject, server: str) -> Iterator[LimitBreach]:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}", tool["name"]):
        yield LimitBreach(
            "client-limit", "a name starts with a letter or _, and has up to 128 letters, digits, _ . : -"
        )
    yield from _prefixed(f"mcp_{server}_", tool, 63)
    if "_" in server:
        yield LimitBreach(
            "client-risk", "an underscore in the server's name can make policy rules fail silently"
        )
    schema = _schema(tool)
    if any(
        "$ref" in node and node.keys() - {"$ref", "description", "default"}
        for node, _ in _nodes(schema)
        if node is not schema
    ):
        yield LimitBreach("client-risk", "only description and default may stand beside a $ref")


def _vscode(tool: JsonObject, server: str) -> Iterator[LimitBreach]:
    yield from _firm(tool, "array-items", "draft-04-bound")
    yield from _prefixed(f"mcp_{server[:13]}_", tool, 64)
    schema = _schema(tool)
    if dropped := [key for key in ("oneOf", "anyOf", "allOf", "not", "if") if key in schema]:
        yield LimitBreach("client-risk", f"{dropped[0]} at the root of a schema is silently removed")
    if any(as_text(name) not in as_object(schema.get("properties")) for name in _list(schema, "required")):
        yield LimitBreach("client-risk", "a required name that has no property is silently removed")
    if any(len(_description(node)) > 1024 for node, _ in _nodes(schema)):
        yield LimitBreach(
            "client-dated", "for GPT-4 models a description in a schema is cut at 1,024 characters"
        )


def _cursor(tool: JsonObject, server: str) -> Iterator[LimitBreach]:
    yield from _prefixed(server, tool, 59)


def _anthropic_strict(tool: JsonObject, _server: str) -> Iterator[LimitBreach]:
    nodes = [node for node, _ in _nodes(_schema(tool))]
    yield from _open_objects(nodes)
    yield from _keywords(nodes, "oneOf", "not", *_BOUNDS)
    faults: dict[str, Callable[[JsonObject], Json]] = {
        "anyOf may not stand beside type or properties": lambda n: (
            "anyOf" in n and {"type", "properties"} & n.keys()
        ),
        "minItems may be 0 or 1": lambda n: n.get("minItems", 0) not in (0, 1),
        "enum values must be scalars": lambda n: any(isinstance(v, dict | list) for v in _list(n, "enum")),
        f"a format must be one of {', '.join(_ANTHROPIC_FORMATS)}": lambda n: (
            n.get("format", "date") not in _ANTHROPIC_FORMATS
        ),
    }
    yield from (
        LimitBreach("client-limit", message)
        for message, is_faulty in faults.items()
        if any(map(is_faulty, nodes))
    )
    if _is_recursive(_schema(tool)):
        yield LimitBreach("client-limit", "a schema may not be recursive")
    if sum(len(_optional(node)) for node in nodes) > 24:
        yield LimitBreach("client-limit", "a request may have 24 optional parameters in all")
    if sum("anyOf" in node or isinstance(node.get("type"), list) for node in nodes) > 16:
        yield LimitBreach("client-limit", "a request may have 16 parameters of union type in all")


def _openai_strict(tool: JsonObject, _server: str) -> Iterator[LimitBreach]:
    placed = list(_nodes(_schema(tool)))
    nodes = [node for node, _ in placed]
    yield from _open_objects(nodes)
    yield from _keywords(nodes, "allOf", "not", "if", "dependentRequired", "dependentSchemas")
    names = [name for node in nodes for name in as_object(node.get("properties"))]
    enums = [_list(node, "enum") for node in nodes]
    lengths = [sum(len(str(value)) for value in enum) for enum in enums]
    faults = {
        "the root may not be an anyOf": "anyOf" in _schema(tool),
        "every property must be required": any(map(_optional, nodes)),
        "a schema may have 5,000 properties": len(names) > 5_000,
        "a schema may nest 10 levels": any(depth > 10 for _, depth in placed),
        "a schema may have 1,000 enum values": sum(map(len, enums)) > 1_000,
        "an enum of over 250 values may have 15,000 characters": any(
            len(e) > 250 and n > 15_000 for e, n in zip(enums, lengths, strict=True)
        ),
        "names and enum values may have 120,000 characters": sum(map(len, names)) + sum(lengths) > 120_000,
    }
    yield from (LimitBreach("client-limit", message) for message, is_faulty in faults.items() if is_faulty)


def _gemini_parameters(tool: JsonObject, _server: str) -> Iterator[LimitBreach]:
    nodes = [node for node, _ in _nodes(_schema(tool))]
    yield from _keywords(nodes, "oneOf", "allOf", "not", "const", "exclusiveMinimum", "exclusiveMaximum")
    if any(isinstance(node.get("type"), list) for node in nodes):
        yield LimitBreach("client-risk", "a list of types is refused; use one type, or anyOf")
    names = (name for node in nodes for name in as_object(node.get("properties")))
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name) for name in names):
        yield LimitBreach(
            "client-limit",
            "a property name starts with a letter or _, and has up to 64 letters, digits and _",
        )


PROFILES = {
    "mcp": LimitProfile(_mcp),
    "anthropic": LimitProfile(_anthropic, most_instruction_bytes=2048),
    "openai": LimitProfile(_openai, most_tools=128),
    "gemini": LimitProfile(_gemini, most_tools=512),
    "vscode": LimitProfile(_vscode, most_tools=128),
    "cursor": LimitProfile(_cursor),
    "anthropic-strict": LimitProfile(_anthropic_strict, most_tools=20),
    "openai-strict": LimitProfile(_openai_strict),
    "gemini-parameters": LimitProfile(_gemini_parameters),
}
# The others are modes that a caller opts into, and that most real servers do not fit.
DEFAULT_CLIENTS = ("mcp", "anthropic", "openai", "gemini", "vscode", "cursor")


def _firm(tool: JsonObject, *names: str) -> Iterator[LimitBreach]:
    for refusal in limits.find_refusals(tool):
        if refusal.limit in names:
            yield LimitBreach(
                "client-limit",
                refusal.reason + (f" ({'.'.join(refusal.path)})" if refusal.limit == "array-items" else ""),
            )


def _prefixed(prefix: str, tool: JsonObject, most: int) -> Iterator[LimitBreach]:
    if len(prefix + tool["name"]) > most:
        yield LimitBreach(
            "client-risk", f"with the prefix {prefix} a name fails, or is cut, above {most} characters"
        )


def _keywords(nodes: list[JsonObject], *keywords: str) -> Iterator[LimitBreach]:
    if used := [keyword for keyword in keywords if any(keyword in node for node in nodes)]:
        yield LimitBreach("client-limit", f"a schema may not use {', '.join(used)}")


def _open_objects(nodes: list[JsonObject]) -> Iterator[LimitBreach]:
    if any(node.get("type") == "object" and node.get("additionalProperties") is not False for node in nodes):
        yield LimitBreach("client-limit", "every object needs additionalProperties: false")


def _is_recursive(schema: JsonObject) -> bool:
    from graphlib import CycleError, TopologicalSorter

    parts = {
        f"#/{key}/{name}": node
        for key in ("$defs", "definitions")
        for name, node in as_object(schema.get(key)).items()
    }
    graph = {
        name: {as_text(node.get("$ref")) for node, _ in _nodes(part)}
        for name, part in {**parts, "#": schema}.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        return True
    return False


def _nodes(schema: Json) -> Nodes:
    """Each subschema as it is written, with its depth in the value."""
    waiting = [(schema, 0)]
    for node, depth in waiting:
        if isinstance(node, dict):
            yield node, depth
            for key, value in node.items():
                inner = depth + (key in ("properties", "items"))
                if key in HOLDS_MAP or key in ("$defs", "definitions"):
                    waiting += [(child, inner) for child in as_object(value).values()]
                elif key in HOLDS_ONE or key in HOLDS_LIST:
                    waiting += [(child, inner) for child in (value if isinstance(value, list) else [value])]


def _optional(node: JsonObject) -> list[str]:
    return [name for name in as_object(node.get("properties")) if name not in _list(node, "required")]


def _list(node: JsonObject, key: str) -> list[Json]:
    return node[key] if isinstance(node.get(key), list) else []


def _schema(tool: JsonObject) -> JsonObject:
    return as_object(tool.get("inputSchema"))


def _description(tool: JsonObject) -> str:
    return as_text(tool.get("description"))
