"""Flattens a node into alternatives, so that `$ref`, `allOf` and unions read like plain schemas."""

from collections.abc import Callable
from itertools import combinations

from msgspec import Struct
from msgspec.structs import replace

from mcpver.schema.reading import engine
from mcpver.schema.reading.keywords import (
    ANYTHING,
    IN_PLACE,
    NOTES,
    NOTHING,
    REF_PREFIX,
    SchemaNode,
    type_family,
    type_of,
    types_of,
    without,
)
from mcpver.support.json_value import JsonObject, encode_json

# Joins two descriptions of one value. It is whitespace that no author writes.
DESCRIPTION_SEPARATOR = "\n\x1e"
# Unions multiply when they meet. Past this they stay whole, for the engine to judge.
_MAX_PRODUCT = 64
_MAX_OVERLAP_CHECKS = 64
_COMBINATORS = frozenset({"$ref", "allOf", "anyOf", "oneOf", "unevaluatedItems", "unevaluatedProperties"})
_MAY_NAME_A_TYPE = frozenset({"allOf", "anyOf", "enum", "oneOf", "type"})
# Each of these keywords means something else beside another of its group.
_GROUPS = (
    {"if", "then", "else"},
    {"items", "prefixItems"},
    {"contains", "minContains", "maxContains"},
)


class SchemaShape(Struct, frozen=True):
    """A value fits when it fits one of `branches`. Unless `exact`, they allow more than the node does."""

    branches: list[SchemaNode]
    notes: JsonObject
    exact: bool = True

    @property
    def is_untyped(self) -> bool:
        """Some branch names neither its type nor its values."""
        return any(_MAY_NAME_A_TYPE.isdisjoint(branch) for branch in self.branches)


class ShapeBuilder:
    """The shapes of one document's nodes."""

    def __init__(
        self, definitions: dict[str, SchemaNode], standalone: Callable[[SchemaNode], SchemaNode]
    ) -> None:
        self._definitions = definitions
        self._standalone = standalone
        self._known: dict[bytes, SchemaShape] = {}

    def of(self, node: SchemaNode) -> SchemaShape:
        if _COMBINATORS.isdisjoint(node):
            return SchemaShape(_possible(without(node, NOTES)), node.get(NOTES, {}))
        key = encode_json(node)
        if key not in self._known:
            self._known[key] = self._flatten(node)
        return self._known[key]

    def _flatten(self, node: SchemaNode) -> SchemaShape:
        shape = self.of(without(node, *_COMBINATORS))
        if "$ref" in node:
            shape = _meet(shape, self.of(self._definitions[node["$ref"].removeprefix(REF_PREFIX)]))
        for member in node.get("allOf", ()):
            shape = _meet(shape, self.of(member))
        for keyword in ("anyOf", "oneOf"):
            if keyword in node:
                shape = _meet(shape, self._union(keyword, node[keyword], shape))
        if "unevaluatedProperties" in node:
            shape = _evaluate_rest(shape, "additionalProperties", node["unevaluatedProperties"])
        if "unevaluatedItems" in node:
            shape = _evaluate_rest(shape, "items", node["unevaluatedItems"])
        return shape

    def _union(self, keyword: str, members: list[SchemaNode], beside: SchemaShape) -> SchemaShape:
        options = [self.of(member) for member in members]
        declared = {name for branch in beside.branches for name in branch.get("properties", ())}
        offered = {name for option in options for b in option.branches for name in b.get("properties", ())}
        if not offered and (declared or all(member.keys() == {"required"} for member in members)):
            # "Give one of a and b" is a condition on a single object, not a choice of objects.
            return SchemaShape([{keyword: members}], {})
        exact = all(option.exact for option in options) and (keyword == "anyOf" or self._disjoint(options))
        valued = [option for option in options if any(types_of(b) != ["null"] for b in option.branches)]
        if len(valued) == 1:
            # The prose of "X or null" belongs to the whole, wherever the generator put it.
            return SchemaShape([b for option in options for b in option.branches], valued[0].notes, exact)
        branches = [
            {**branch, NOTES: _join_notes(option.notes, branch.get(NOTES, {}))} if option.notes else branch
            for option in options
            for branch in option.branches
        ]
        return SchemaShape(_distinct(branches), {}, exact)

    def _disjoint(self, options: list[SchemaShape]) -> bool:
        """Where no value fits two options, `oneOf` is `anyOf`."""
        if all("enum" in branch for option in options for branch in option.branches):
            values = [
                {encode_json(v) for branch in option.branches for v in branch["enum"]} for option in options
            ]
            return sum(map(len, values)) == len(set().union(*values))
        if len(options) > _MAX_OVERLAP_CHECKS:
            return False
        return all(
            {*map(type_family, types_of(a))}.isdisjoint(map(type_family, types_of(b)))
            or engine.covers(NOTHING, self._standalone({"allOf": [a, b]}))
            for first, second in combinations(options, 2)
            for a in first.branches
            for b in second.branches
        )


def _possible(branch: SchemaNode) -> list[SchemaNode]:
    if "enum" in branch and "type" in branch:
        allowed = branch["type"]
        values = [v for v in branch["enum"] if type_of(v) in allowed or type_family(type_of(v)) in allowed]
        branch = {**branch, "enum": values}
    return [] if branch.get("enum") == [] or branch.get("type") == [] else [branch]


def _distinct(nodes: list[SchemaNode]) -> list[SchemaNode]:
    return list({encode_json(node): node for node in nodes}.values())


def _join_notes(outer: JsonObject, inner: JsonObject) -> JsonObject:
    notes = {**inner, **outer}
    # A model reads both the description beside a `$ref` and the one behind it.
    texts = [text for text in (outer.get("description"), inner.get("description")) if text]
    if len(texts) == 2 and texts[0] != texts[1]:
        notes["description"] = DESCRIPTION_SEPARATOR.join(texts)
    return notes


def _meet(left: SchemaShape, right: SchemaShape) -> SchemaShape:
    """The values that fit both shapes."""
    seconds = right.branches
    if len(left.branches) > 1 and len(seconds) > 1 and len(left.branches) * len(seconds) > _MAX_PRODUCT:
        seconds = [{"anyOf": seconds}]
    branches = [branch for a in left.branches for b in seconds for branch in _possible(_merge(a, b))]
    return SchemaShape(branches, _join_notes(left.notes, right.notes), left.exact and right.exact)


def _merge(left: SchemaNode, right: SchemaNode) -> SchemaNode:
    if not left or not right:
        return left or right
    if _interfere(left, right):
        return {**left, "allOf": [*left.get("allOf", ()), right]}
    merged = {**right, **left}
    clashes: list[SchemaNode] = []
    for keyword in sorted(left.keys() & right.keys()):
        a, b = left[keyword], right[keyword]
        if keyword == "type":
            shared = {*a} & {*b} | (
                {"integer"} & {*a, *b}
                if "number" in {*map(type_family, a)} & {*map(type_family, b)}
                else set()
            )
            merged[keyword] = sorted(shared)
        elif keyword == "enum":
            allowed = set(map(encode_json, b))
            merged[keyword] = [value for value in a if encode_json(value) in allowed]
        elif keyword == "required":
            merged[keyword] = sorted({*a, *b})
        elif keyword == "allOf":
            merged[keyword] = _distinct([*a, *b])
        elif keyword in ("additionalProperties", "items"):
            merged[keyword] = _both(a, b)
        elif keyword == NOTES:
            merged[keyword] = _join_notes(a, b)
        elif keyword != "properties" and encode_json(a) != encode_json(b):
            clashes.append({keyword: b})
    if "properties" in merged:
        merged["properties"] = {
            name: _both(get_property_schema(left, name), get_property_schema(right, name))
            for name in {**left.get("properties", {}), **right.get("properties", {})}
        }
    if clashes:
        merged["allOf"] = [*merged.get("allOf", ()), *clashes]
    return merged


def _interfere(left: SchemaNode, right: SchemaNode) -> bool:
    """Would a keyword of one change its meaning beside the keywords of the other?"""
    keywords = left.keys() | right.keys()
    if {"patternProperties", "additionalProperties"} <= keywords:
        members = {"patternProperties", "additionalProperties", "properties"}
        return not members.isdisjoint(left) and not members.isdisjoint(right)
    return any(
        not group.isdisjoint(left) and not group.isdisjoint(right) and group & keywords != {"items"}
        for group in _GROUPS
    )


def _both(left: SchemaNode, right: SchemaNode) -> SchemaNode:
    # Flat and free of repeats, so that merging a recursive schema reaches a fixed point.
    members = [
        m for node in (left, right) for m in (node["allOf"] if node.keys() == {"allOf"} else [node]) if m
    ]
    members = _distinct(members)
    return {"allOf": members} if len(members) > 1 else next(iter(members), ANYTHING)


def get_property_schema(branch: SchemaNode, name: str) -> SchemaNode:
    """What a branch asks of one property, `patternProperties` aside."""
    if name in branch.get("properties", ()):
        declared: SchemaNode = branch["properties"][name]
        return declared
    return ANYTHING if "patternProperties" in branch else branch.get("additionalProperties", ANYTHING)


def _evaluate_rest(shape: SchemaShape, keyword: str, rest: SchemaNode) -> SchemaShape:
    """Reads `unevaluatedProperties` as `additionalProperties` (and likewise for items) where they agree."""
    if len(shape.branches) == 1 and (IN_PLACE | {"contains"}).isdisjoint(shape.branches[0]):
        return replace(shape, branches=[{keyword: rest, **shape.branches[0]}])
    opened = {} if rest == NOTHING else {keyword: ANYTHING}
    return SchemaShape([{**opened, **branch} for branch in shape.branches], shape.notes, exact=False)
