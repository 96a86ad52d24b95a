"""Defines the normal form of a schema, and small helpers for working with it.

A node is a schema in normal form. It is always a dict in the 2020-12 dialect: `true` is `{}`, `false` is
`NOTHING`, `const` is an `enum`, and `type` is a list. Its assertions are the keywords that decide which
values are valid. All other keywords, such as `description`, are its notes, and are kept under `NOTES`.
"""

import re
from collections.abc import Callable, Container, Iterator
from typing import Any, TypeAlias

from mcpver.support.json_value import Json, encode_json

SchemaNode: TypeAlias = dict[str, Any]

NOTES = "x-notes"
# Marks the object of a tool's arguments. If that declares no properties, it has none; it is not a map.
ARGUMENTS = "x-arguments"
REF_PREFIX = "#/$defs/"
ANYTHING: SchemaNode = {}
NOTHING: SchemaNode = {"enum": []}

ALL_TYPES = ("string", "number", "boolean", "object", "array", "null")
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}

# The keywords whose value is one subschema, a list of subschemas, or a map of names to subschemas.
HOLDS_ONE = frozenset(
    {"additionalProperties", "contains", "else", "if", "items", "not", "propertyNames", "then"}
    | {"unevaluatedItems", "unevaluatedProperties"}
)
HOLDS_LIST = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
HOLDS_MAP = frozenset({"dependentSchemas", "patternProperties", "properties"})
_HOLDS_SUBSCHEMAS = HOLDS_ONE | HOLDS_LIST | HOLDS_MAP
# The keywords whose subschemas apply to the value itself, not to a part of it.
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


def may_have_keyword(schema: Json, *keywords: str) -> bool:
    """Tells whether one of the keywords may occur at any depth. It is far quicker than a walk that finds none."""
    encoded = encode_json(schema, sort=False)
    return any(f'"{keyword}":'.encode() in encoded for keyword in keywords)


def list_references(encoded: bytes) -> list[str]:
    """Lists the definition that each `$ref` names, in a node that is encoded as compact JSON."""
    return [name.decode() for name in _REFERENCE.findall(encoded)]


def iter_subschemas(keyword: str, value: Json) -> Iterator[Json]:
    """Yields the subschemas that one keyword holds."""
    if keyword in HOLDS_ONE:
        yield value
    elif keyword in HOLDS_LIST:
        yield from value
    elif keyword in HOLDS_MAP:
        yield from value.values()


def map_subschemas(keyword: str, value: Json, convert: Callable[[Json], Json]) -> Json:
    """Gives a keyword's value with each of its subschemas converted."""
    if keyword in HOLDS_ONE:
        return convert(value)
    if keyword in HOLDS_LIST:
        return [convert(child) for child in value]
    if keyword in HOLDS_MAP:
        return {name: convert(child) for name, child in value.items()}
    return value


def strip_notes(node: SchemaNode) -> SchemaNode:
    """Gives a node without notes at any depth. Enums are sorted, so that equal nodes encode alike."""
    result = {}
    for keyword, value in node.items():
        if keyword in _HOLDS_SUBSCHEMAS:
            result[keyword] = map_subschemas(keyword, value, strip_notes)
        elif keyword == "enum":
            result[keyword] = sorted(value, key=encode_json)
        elif keyword != NOTES:
            result[keyword] = value
    return result


def without(node: SchemaNode, *keywords: str) -> SchemaNode:
    """Copies a node, except for the given keywords."""
    return {keyword: value for keyword, value in node.items() if keyword not in keywords}


def select_keywords(node: SchemaNode, keywords: Container[str]) -> SchemaNode:
    """Copies only the given keywords of a node."""
    return {keyword: value for keyword, value in node.items() if keyword in keywords}


def any_of(nodes: list[SchemaNode]) -> SchemaNode:
    """Builds the simplest node that accepts whatever one of `nodes` accepts."""
    if len(nodes) == 1:
        return nodes[0]
    return {"anyOf": nodes} if nodes else NOTHING


def type_of(value: Json) -> str:
    """Gives the JSON Schema name of a value's type."""
    return _TYPE_NAMES.get(type(value), "null")


def has_type(value: Json, type_names: Container[str]) -> bool:
    """Tells whether a value is of one of these types. An integer is also a number."""
    name = type_of(value)
    return name in type_names or type_family(name) in type_names


def types_of(branch: SchemaNode) -> list[str]:
    """Lists the JSON types that a branch may hold."""
    if "enum" in branch:
        return list(dict.fromkeys(map(type_of, branch["enum"])))
    return list(branch.get("type", ALL_TYPES))


def type_family(type_name: str) -> str:
    """Gives "number" for "integer", and any other type name as it is."""
    return "number" if type_name == "integer" else type_name


def select_by_family(branches: list[SchemaNode], family: str) -> list[SchemaNode]:
    """Gives the branches that may hold a value of this type, where "number" includes "integer"."""
    return [branch for branch in branches if family in map(type_family, types_of(branch))]
