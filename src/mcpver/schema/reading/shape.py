"""Flattens a node into a shape: a list of alternatives, called branches.

In a branch, `$ref`, `allOf` and unions are resolved as far as possible, so it reads like a plain schema.
"""

from collections import Counter
from collections.abc import Callable
from itertools import combinations, product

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
    has_type,
    type_family,
    types_of,
    without,
)
from mcpver.schema.reading.merging import merge_nodes, merge_notes, remove_duplicate_nodes
from mcpver.support.json_value import JsonObject, encode_json

# Two unions that must both hold give every combination of their branches. Past this many, one stays whole.
_MAX_COMBINATIONS = 64
_MAX_OVERLAP_CHECKS = 64
_COMBINATORS = frozenset({"$ref", "allOf", "anyOf", "oneOf", "unevaluatedItems", "unevaluatedProperties"})
_MAY_NAME_A_TYPE = frozenset({"allOf", "anyOf", "enum", "oneOf", "type"})


class SchemaShape(Struct, frozen=True):
    """A node as a list of alternatives. A value fits the node if it fits one of the `branches`."""

    branches: list[SchemaNode]
    notes: JsonObject
    # False if the branches allow more than the node does, as with a `oneOf` whose members overlap.
    exact: bool = True

    @property
    def is_untyped(self) -> bool:
        """Whether some branch names neither its type nor its values."""
        return any(_MAY_NAME_A_TYPE.isdisjoint(branch) for branch in self.branches)

    @property
    def type_families(self) -> frozenset[str]:
        """The types that a value may have, where "number" includes "integer"."""
        return frozenset(type_family(name) for branch in self.branches for name in types_of(branch))


class ShapeBuilder:
    """Builds and caches the shapes of one document's nodes."""

    def __init__(
        self, definitions: dict[str, SchemaNode], standalone: Callable[[SchemaNode], SchemaNode]
    ) -> None:
        self._definitions = definitions
        self._standalone = standalone
        self._cache: dict[bytes, SchemaShape] = {}

    def get_shape(self, node: SchemaNode) -> SchemaShape:
        """Gives the shape of a node."""
        if _COMBINATORS.isdisjoint(node):
            return SchemaShape(_keep_if_possible(without(node, NOTES)), node.get(NOTES, {}))
        key = encode_json(node)
        if key not in self._cache:
            self._cache[key] = self._flatten_node(node)
        return self._cache[key]

    def _flatten_node(self, node: SchemaNode) -> SchemaShape:
        shape = self.get_shape(without(node, *_COMBINATORS))
        if "$ref" in node:
            definition = self._definitions[node["$ref"].removeprefix(REF_PREFIX)]
            shape = _intersect_shapes(shape, self.get_shape(definition))
        for member in node.get("allOf", ()):
            shape = _intersect_shapes(shape, self.get_shape(member))
        for keyword in ("anyOf", "oneOf"):
            if keyword in node:
                shape = _intersect_shapes(shape, self._flatten_union(keyword, node[keyword], shape))
        if "unevaluatedProperties" in node:
            shape = _apply_unevaluated(shape, "additionalProperties", node["unevaluatedProperties"])
        if "unevaluatedItems" in node:
            shape = _apply_unevaluated(shape, "items", node["unevaluatedItems"])
        return shape

    def _flatten_union(self, keyword: str, members: list[SchemaNode], context: SchemaShape) -> SchemaShape:
        """Flattens an `anyOf` or a `oneOf`. `context` is the shape of the keywords beside it."""
        options = [self.get_shape(member) for member in members]
        all_branches = [branch for option in options for branch in option.branches]
        only_require = all(member.keys() == {"required"} for member in members)
        if not _declares_properties(all_branches) and (
            only_require or _declares_properties(context.branches)
        ):
            # "Give one of a and b" is a condition on a single object, not a choice of objects.
            return SchemaShape([{keyword: members}], {})
        exact = all(option.exact for option in options) and (
            keyword == "anyOf" or self._are_disjoint(options)
        )
        not_null = [option for option in options if option.type_families - {"null"}]
        if len(not_null) == 1:
            # The notes of "X or null" belong to the whole, wherever the generator put them.
            return SchemaShape(all_branches, not_null[0].notes, exact)
        branches = [_add_notes(branch, option.notes) for option in options for branch in option.branches]
        return SchemaShape(remove_duplicate_nodes(branches), {}, exact)

    def _are_disjoint(self, options: list[SchemaShape]) -> bool:
        """Tells whether no value fits two of the options. Then `oneOf` means the same as `anyOf`."""
        if all("enum" in branch for option in options for branch in option.branches):
            value_sets = [_encode_enum_values(option) for option in options]
            return sum(map(len, value_sets)) == len(set().union(*value_sets))
        branches = [branch for option in options for branch in option.branches]
        are_objects = all(branch.get("type") == ["object"] for branch in branches)
        if are_objects and (_differ_in_a_tag(branches) or _require_own_names(branches)):
            return True
        if len(options) > _MAX_OVERLAP_CHECKS:
            return False
        for first, second in combinations(options, 2):
            if any(
                self._may_overlap(left, right) for left, right in product(first.branches, second.branches)
            ):
                return False
        return True

    def _may_overlap(self, left: SchemaNode, right: SchemaNode) -> bool:
        if set(map(type_family, types_of(left))).isdisjoint(map(type_family, types_of(right))):
            return False
        return not engine.covers(NOTHING, self._standalone({"allOf": [left, right]}))


def _differ_in_a_tag(branches: list[SchemaNode]) -> bool:
    """Tells whether all these objects require one property, for which no two of them list the same word."""
    for name in branches[0].get("required", ()):
        words = [_list_required_words(branch, name) for branch in branches]
        if all(words) and sum(map(len, words)) == len(set().union(*words)):
            return True
    return False


def _list_required_words(branch: SchemaNode, name: str) -> set[str]:
    """Gives the strings of which an object must have one under this name. Empty if it is not so limited."""
    values = branch.get("properties", {}).get(name, {}).get("enum", ())
    if name in branch.get("required", ()) and all(isinstance(value, str) for value in values):
        return set(values)
    return set()


def _require_own_names(branches: list[SchemaNode]) -> bool:
    """Tells whether all these objects are closed, and each requires a property that only it declares."""
    if any(b.get("additionalProperties") != NOTHING or "patternProperties" in b for b in branches):
        return False
    counts = Counter(name for branch in branches for name in branch.get("properties", ()))
    return all(
        any(counts[name] == 1 and name in branch.get("properties", ()) for name in branch.get("required", ()))
        for branch in branches
    )


def _declares_properties(branches: list[SchemaNode]) -> bool:
    return any(branch.get("properties") for branch in branches)


def _add_notes(branch: SchemaNode, notes: JsonObject) -> SchemaNode:
    return {**branch, NOTES: merge_notes(notes, branch.get(NOTES, {}))} if notes else branch


def _encode_enum_values(shape: SchemaShape) -> set[bytes]:
    return {encode_json(value) for branch in shape.branches for value in branch["enum"]}


def _keep_if_possible(branch: SchemaNode) -> list[SchemaNode]:
    """Gives the branch without enum values of the wrong type, or nothing if it has no value or type left."""
    if "enum" in branch and "type" in branch:
        branch = {**branch, "enum": [value for value in branch["enum"] if has_type(value, branch["type"])]}
    if branch.get("enum") == [] or branch.get("type") == []:
        return []
    return [branch]


def _intersect_shapes(left: SchemaShape, right: SchemaShape) -> SchemaShape:
    """Builds the shape of the values that fit both shapes."""
    right_branches = right.branches
    are_unions = len(left.branches) > 1 and len(right_branches) > 1
    if are_unions and len(left.branches) * len(right_branches) > _MAX_COMBINATIONS:
        right_branches = [{"anyOf": right_branches}]
    branches = []
    for left_branch, right_branch in product(left.branches, right_branches):
        branches += _keep_if_possible(merge_nodes(left_branch, right_branch))
    return SchemaShape(branches, merge_notes(left.notes, right.notes), left.exact and right.exact)


def _apply_unevaluated(shape: SchemaShape, keyword: str, unevaluated: SchemaNode) -> SchemaShape:
    """Rewrites `unevaluatedProperties` or `unevaluatedItems` as `keyword`, where the two mean the same.

    Where they may not, the shape is marked as not exact.
    """
    if len(shape.branches) == 1 and (IN_PLACE | {"contains"}).isdisjoint(shape.branches[0]):
        return replace(shape, branches=[{keyword: unevaluated, **shape.branches[0]}])
    opened = {} if unevaluated == NOTHING else {keyword: ANYTHING}
    return SchemaShape([{**opened, **branch} for branch in shape.branches], shape.notes, exact=False)
