"""The limits of the Claude API and Claude Code, and of the API's strict mode."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from mcpver.clients.limits import checks
from mcpver.clients.limits.checks import LimitBreach, LimitProfile
from mcpver.clients.tool_names import join_mcp_name
from mcpver.support.json_value import JsonObject, as_object, as_text

_STRICT_FORMATS = (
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


def _check_tool(tool: JsonObject, server: str) -> Iterator[LimitBreach]:
    yield from checks.check_firm_limits(tool, "name-characters", "root-combinator", "property-name")
    if len(tool["name"]) > 128:
        yield LimitBreach("client-limit", "a name may have 128 characters")
    else:
        yield from checks.check_prefixed_length(join_mcp_name(server, ""), tool, 64)
    if len(checks.read_description(tool).encode(errors="replace")) > 2048:
        yield LimitBreach("client-risk", "Claude Code cuts a description at 2 KB")


def _check_strict_tool(tool: JsonObject, _server: str) -> Iterator[LimitBreach]:
    schema = checks.read_input_schema(tool)
    subschemas = checks.list_subschemas(schema)
    yield from checks.check_objects_are_closed(subschemas)
    yield from checks.check_forbidden_keywords(subschemas, "oneOf", "not", *_BOUNDS)
    yield from _check_strict_keyword_values(subschemas)
    if _is_recursive(schema):
        yield LimitBreach("client-limit", "a schema may not be recursive")
    if checks.count_optional_properties(subschemas) > 24:
        yield LimitBreach("client-limit", "a request may have 24 optional parameters in all")
    unions = [part for part in subschemas if "anyOf" in part or isinstance(part.get("type"), list)]
    if len(unions) > 16:
        yield LimitBreach("client-limit", "a request may have 16 parameters of union type in all")


def _check_strict_keyword_values(subschemas: list[JsonObject]) -> Iterator[LimitBreach]:
    if any("anyOf" in part and ("type" in part or "properties" in part) for part in subschemas):
        yield LimitBreach("client-limit", "anyOf may not stand beside type or properties")
    if any(part.get("minItems", 0) not in (0, 1) for part in subschemas):
        yield LimitBreach("client-limit", "minItems may be 0 or 1")
    enum_values = [value for part in subschemas for value in checks.read_list(part, "enum")]
    if any(isinstance(value, dict | list) for value in enum_values):
        yield LimitBreach("client-limit", "enum values must be scalars")
    if any("format" in part and part["format"] not in _STRICT_FORMATS for part in subschemas):
        yield LimitBreach("client-limit", f"a format must be one of {', '.join(_STRICT_FORMATS)}")


def _is_recursive(schema: JsonObject) -> bool:
    references = {"#": _find_references(schema)}
    for keyword in checks.DEFINITION_KEYWORDS:
        for name, definition in as_object(schema.get(keyword)).items():
            references[f"#/{keyword}/{name}"] = _find_references(definition)
    try:
        TopologicalSorter(references).prepare()
    except CycleError:
        return True
    return False


def _find_references(schema: JsonObject) -> set[str]:
    return {as_text(subschema.get("$ref")) for subschema in checks.list_subschemas(schema)}


LIMITS = LimitProfile(_check_tool, max_instruction_bytes=2048)
STRICT_LIMITS = LimitProfile(_check_strict_tool, max_tools=20)
