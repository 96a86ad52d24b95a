"""Merges two nodes into one that accepts only the values that both accept."""

from collections.abc import Callable

from mcpver.schema.reading.keywords import ANYTHING, NOTES, SchemaNode
from mcpver.support.json_value import Json, JsonObject, encode_json

# Joins two descriptions of one value. It is whitespace that no author writes.
DESCRIPTION_SEPARATOR = "\n\x1e"
# The keywords in each of these groups change each other's meaning when they are in the same node.
_INTERACTING_KEYWORDS = (
    {"if", "then", "else"},
    {"items", "prefixItems"},
    {"contains", "minContains", "maxContains"},
)


def merge_nodes(left: SchemaNode, right: SchemaNode) -> SchemaNode:
    """Builds the node for the values that fit both. Whatever cannot be combined goes under `allOf`."""
    if not left:
        return right
    if not right:
        return left
    if _keywords_interact(left, right):
        return {**left, "allOf": [*left.get("allOf", ()), right]}
    merged = {**right, **left}
    uncombined: list[SchemaNode] = []
    for keyword in sorted(left.keys() & right.keys()):
        if keyword in _MERGE_BY_KEYWORD:
            merged[keyword] = _MERGE_BY_KEYWORD[keyword](left[keyword], right[keyword])
        elif keyword != "properties" and encode_json(left[keyword]) != encode_json(right[keyword]):
            uncombined.append({keyword: right[keyword]})
    if "properties" in merged:
        names = {**left.get("properties", {}), **right.get("properties", {})}
        merged["properties"] = {
            name: _require_both(get_property_schema(left, name), get_property_schema(right, name))
            for name in names
        }
    if uncombined:
        merged["allOf"] = [*merged.get("allOf", ()), *uncombined]
    return merged


def merge_notes(outer: JsonObject, inner: JsonObject) -> JsonObject:
    """Merges two sets of notes. The outer ones win, except that two different descriptions are joined."""
    notes = {**inner, **outer}
    # A model reads both the description beside a `$ref` and the one in its definition.
    outer_text, inner_text = outer.get("description"), inner.get("description")
    if outer_text and inner_text and outer_text != inner_text:
        notes["description"] = outer_text + DESCRIPTION_SEPARATOR + inner_text
    return notes


def get_property_schema(branch: SchemaNode, name: str) -> SchemaNode:
    """Gives the schema that a branch applies to one property, leaving `patternProperties` aside."""
    if name in branch.get("properties", ()):
        declared: SchemaNode = branch["properties"][name]
        return declared
    return ANYTHING if "patternProperties" in branch else branch.get("additionalProperties", ANYTHING)


def remove_duplicate_nodes(nodes: list[SchemaNode]) -> list[SchemaNode]:
    """Keeps one of each distinct node, in order."""
    return list({encode_json(node): node for node in nodes}.values())


def _keywords_interact(left: SchemaNode, right: SchemaNode) -> bool:
    """Tells whether a keyword of one node would change its meaning beside the keywords of the other."""
    keywords = left.keys() | right.keys()
    if {"patternProperties", "additionalProperties"} <= keywords:
        group = {"patternProperties", "additionalProperties", "properties"}
        return not group.isdisjoint(left) and not group.isdisjoint(right)
    for group in _INTERACTING_KEYWORDS:
        # Two `items` can be merged, as long as neither node has `prefixItems`.
        if not group.isdisjoint(left) and not group.isdisjoint(right) and group & keywords != {"items"}:
            return True
    return False


def _require_both(left: SchemaNode, right: SchemaNode) -> SchemaNode:
    # The result is flat and has no repeats, so that merging a recursive schema comes to an end.
    members: list[SchemaNode] = []
    for node in (left, right):
        members += node["allOf"] if node.keys() == {"allOf"} else [node]
    members = remove_duplicate_nodes([member for member in members if member != ANYTHING])
    if len(members) > 1:
        return {"allOf": members}
    return members[0] if members else ANYTHING


def _intersect_types(left: list[str], right: list[str]) -> list[str]:
    shared = set(left) & set(right)
    if ("integer" in left and "number" in right) or ("number" in left and "integer" in right):
        shared.add("integer")
    return sorted(shared)


def _intersect_enums(left: list[Json], right: list[Json]) -> list[Json]:
    allowed = set(map(encode_json, right))
    return [value for value in left if encode_json(value) in allowed]


_MERGE_BY_KEYWORD: dict[str, Callable[[Json, Json], Json]] = {
    "type": _intersect_types,
    "enum": _intersect_enums,
    "required": lambda left, right: sorted({*left, *right}),
    "allOf": lambda left, right: remove_duplicate_nodes([*left, *right]),
    "additionalProperties": _require_both,
    "items": _require_both,
    NOTES: merge_notes,
}
