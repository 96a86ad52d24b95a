"""Finds what keeps Ajv from compiling an output schema.

Version 1 of the TypeScript SDK compiles every output schema while it lists, and always as draft-07.
"""

import re
from collections.abc import Iterator

from mcpver.diff.acceptance.fault import REFUSES_LIST, AcceptanceFault
from mcpver.schema.reading.keywords import ALL_TYPES, may_have_keyword
from mcpver.schema.reading.references import ReferenceResolver, SchemaLocation
from mcpver.schema.reading.regex_syntax import is_valid_in_javascript
from mcpver.schema.reading.subschemas import list_patterns, walk_subschemas
from mcpver.support.json_value import Json, JsonObject, as_text
from mcpver.support.phrasing import show_value

_COMPILED_KEYWORDS = frozenset(
    {"additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "dependencies", "else", "if"}
    | {"items", "not", "oneOf", "patternProperties", "properties", "propertyNames", "then"}
)
_NUMERIC_KEYWORDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)
_FORMAT_BOUNDS = ("formatMinimum", "formatMaximum", "formatExclusiveMinimum", "formatExclusiveMaximum")
_SCHEMA_KEYWORDS = (
    *("additionalItems", "additionalProperties", "contains", "propertyNames"),
    *("not", "if", "then", "else"),
)
_VALUE_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(_NUMERIC_KEYWORDS, (int, float)),
    **dict.fromkeys(("$ref", "format", "pattern", *_FORMAT_BOUNDS), (str,)),
    **dict.fromkeys(("allOf", "anyOf", "enum", "oneOf", "required"), (list,)),
    **dict.fromkeys(("dependencies", "patternProperties", "properties"), (dict,)),
    **dict.fromkeys(("nullable", "uniqueItems"), (bool,)),
    **dict.fromkeys(_SCHEMA_KEYWORDS, (dict, bool)),
    "items": (dict, bool, list),
}
_ORDERED_FORMATS = ("date", "time", "date-time", "iso-time", "iso-date-time")
_ANCHOR = r"[A-Za-z_][A-Za-z0-9_.-]*"


def find_compilation_faults(output_schema: JsonObject) -> Iterator[AcceptanceFault]:
    """Find each keyword of an output schema on which Ajv throws an error."""
    for location, node in _walk_compiled_parts(output_schema):
        for keyword, problem in (*_check_values(node), *_check_types(node), *_check_extensions(node)):
            yield AcceptanceFault(
                REFUSES_LIST, f"compile-{keyword}", ("outputSchema", *location, keyword), problem
            )
        if node.get("$async") and not output_schema.get("$async"):
            at = ("outputSchema", *location, "$async")
            yield AcceptanceFault(REFUSES_LIST, "compile-$async", at, "is set, but not at the root")
    yield from _check_identifiers(output_schema)


def _walk_compiled_parts(schema: JsonObject) -> Iterator[tuple[SchemaLocation, JsonObject]]:
    """Yield each subschema that Ajv compiles. A definition counts only if something refers to it."""
    references = ReferenceResolver(schema)
    seen: set[SchemaLocation] = set()
    starts: list[SchemaLocation] = [()]
    for start in starts:
        if start in seen:
            continue
        for location, node in walk_subschemas(references.get_value(start), start, _choose_compiled_keywords):
            if location in seen:
                continue
            seen.add(location)
            yield location, node
            if isinstance(node.get("$ref"), str) and (target := references.locate(node["$ref"], location)):
                starts.append(target)


def _choose_compiled_keywords(node: JsonObject) -> frozenset[str]:
    """Leave out the keywords that mean nothing without their partner."""
    keywords = _COMPILED_KEYWORDS
    if "if" not in node or ("then" not in node and "else" not in node):
        keywords -= {"if", "then", "else"}
    if not isinstance(node.get("items"), list):
        keywords -= {"additionalItems"}
    return keywords


def _check_values(node: JsonObject) -> Iterator[tuple[str, str]]:
    for keyword, value in node.items():
        if keyword in _VALUE_TYPES and type(value) not in _VALUE_TYPES[keyword]:
            yield keyword, f"is {show_value(value)}, which draft-07 does not allow there"
    if node.get("enum") == []:
        yield "enum", "is empty"
    for pattern in list_patterns(node):
        if not is_valid_in_javascript(pattern):
            keyword = "pattern" if pattern == node.get("pattern") else "patternProperties"
            yield keyword, f"has {show_value(pattern)}, which JavaScript refuses under the u flag"


def _check_types(node: JsonObject) -> Iterator[tuple[str, str]]:
    declared: Json = node.get("type") or []
    types = declared if isinstance(declared, list) else [declared]
    if any(name != "integer" and name not in ALL_TYPES for name in types):
        yield "type", f"is {show_value(declared)}, which is not a JSON type"
    if "nullable" in node and not types:
        yield "nullable", "has no type beside it"
    elif node.get("nullable") is False and "null" in types:
        yield "nullable", "is false, although the type allows null"


def _check_extensions(node: JsonObject) -> Iterator[tuple[str, str]]:
    if "id" in node:
        yield "id", "is draft-04's spelling of $id"
    for keyword in _FORMAT_BOUNDS:
        if keyword in node and node.get("format") not in _ORDERED_FORMATS:
            yield keyword, "has no date or time format beside it"


def _check_identifiers(schema: JsonObject) -> Iterator[AcceptanceFault]:
    """Check `$id` and anchors, which Ajv collects from the whole schema, used or not."""
    if not may_have_keyword(schema, "$id", "$anchor", "$dynamicAnchor"):
        return
    identifiers: set[str] = set()
    for location, node in walk_subschemas(schema, ("outputSchema",)):
        if node is schema:
            continue
        if identifier := as_text(node.get("$id")):
            if identifier in identifiers:
                yield AcceptanceFault(
                    REFUSES_LIST, "compile-$id", (*location, "$id"), f"repeats {show_value(identifier)}"
                )
            identifiers.add(identifier)
        for keyword in ("$anchor", "$dynamicAnchor"):
            if isinstance(node.get(keyword), str) and not re.fullmatch(_ANCHOR, node[keyword]):
                yield AcceptanceFault(
                    REFUSES_LIST, "compile-anchor", (*location, keyword), "is not a valid anchor"
                )
