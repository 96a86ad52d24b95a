"""The vocabulary of a normalised schema node.

A node is always an object in the 2020-12 dialect: `true` is `{}`, `false` is `NOTHING`, `const` is an
`enum`, `type` is a list, and whatever asserts nothing sits under `NOTES`.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from mcpver.support.json_value import Json, encode_json

SchemaNode: TypeAlias = dict[str, Any]

NOTES = "x-notes"
# Marks an argument object: it has no arguments, rather than any, when it declares none.
ARGUMENTS = "x-arguments"
REF_PREFIX = "#/$defs/"
ANYTHING: SchemaNode = {}
NOTHING: SchemaNode = {"enum": []}

ALL_TYPES = ("string", "number", "boolean", "object", "array", "null")

HOLDS_ONE = frozenset(
    {"additionalProperties", "contains", "else", "if", "items", "not", "propertyNames", "then"}
    | {"unevaluatedItems", "unevaluatedProperties"}
)
HOLDS_LIST = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
HOLDS_MAP = frozenset({"dependentSchemas", "patternProperties", "properties"})
_HOLDS_ANY = HOLDS_ONE | HOLDS_LIST | HOLDS_MAP
# These apply to the value itself, not to a part of it.
IN_PLACE = frozenset({"allOf", "anyOf", "dependentSchemas", "else", "if", "not", "oneOf", "then"})

KEYWORDS_BY_TYPE = {
    "string": frozenset({"format", "maxLength", "minLength", "pattern"}),
    "number": frozenset(
        {"exclusiveMaximum", "exclusiveMinimum", "format", "maximum", "minimum", "multipleOf"}
    ),
    "array": frozenset(
        {"contains", "items", "maxContains", "maxItems", "minContains", "minItems", "prefixItems"}
        | {"unevaluatedItems", "uniqueItems"}
    ),
    "object": frozenset(
        {"additionalProperties", "dependentRequired", "dependentSchemas", "maxProperties", "minProperties"}
        | {"patternProperties", "properties", "propertyNames", "required", "unevaluatedProperties"}
    ),
}
ASSERTIONS = IN_PLACE.union({"const", "enum", "type"}, *KEYWORDS_BY_TYPE.values())


_REFERENCE = re.compile(b'"\\$ref":"' + re.escape(REF_PREFIX.encode()) + rb'(\w+)"')


def list_references(encoded: bytes) -> list[str]:
    """The name of the definition behind each `$ref` of an encoded node."""
    return [name.decode() for name in _REFERENCE.findall(encoded)]


def iter_subschemas(keyword: str, value: Json) -> Iterator[Json]:
    """The subschemas that one keyword holds."""
    if keyword in HOLDS_ONE:
        yield value
    elif keyword in HOLDS_LIST:
        yield from value
    elif keyword in HOLDS_MAP:
        yield from value.values()


def map_children(keyword: str, value: Json, change: Callable[[Json], Json]) -> Json:
    if keyword in HOLDS_ONE:
        return change(value)
    if keyword in HOLDS_LIST:
        return [change(child) for child in value]
    if keyword in HOLDS_MAP:
        return {name: change(child) for name, child in value.items()}
    return value


def strip_notes(node: SchemaNode) -> SchemaNode:
    """The assertions alone, in one spelling."""
    result = {}
    for keyword, value in node.items():
        if keyword in _HOLDS_ANY:
            result[keyword] = map_children(keyword, value, strip_notes)
        elif keyword != NOTES:
            result[keyword] = sorted(value, key=encode_json) if keyword == "enum" else value
    return result


def without(node: SchemaNode, *keywords: str) -> SchemaNode:
    return {keyword: value for keyword, value in node.items() if keyword not in keywords}


def any_of(nodes: list[SchemaNode]) -> SchemaNode:
    if len(nodes) == 1:
        return nodes[0]
    return {"anyOf": nodes} if nodes else NOTHING


def type_of(value: Json) -> str:
    names = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
    return names.get(type(value), "null")


def types_of(branch: SchemaNode) -> list[str]:
    """The JSON types that a branch may hold."""
    if "enum" in branch:
        return list(dict.fromkeys(map(type_of, branch["enum"])))
    return list(branch.get("type", ALL_TYPES))


def type_family(type_name: str) -> str:
    return "number" if type_name == "integer" else type_name
