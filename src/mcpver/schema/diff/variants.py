"""Tells apart the variants of a union, which are its object or array branches.

A tag is a property that lists its values, such as `kind: "card"`. Unions usually use one to name a variant.
"""

from collections.abc import Collection, Hashable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mcpver.schema.diff.describe import enum_values
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import KEYWORDS_BY_TYPE, NOTES, SchemaNode, type_family, types_of, without
from mcpver.schema.reading.sent_values import (
    can_send_extras,
    declared_properties,
    is_free_form,
    sendable_extras,
)
from mcpver.schema.reading.shape import SchemaShape
from mcpver.support.field_path import EACH_VALUE, PathStep
from mcpver.support.json_value import encode_json
from mcpver.support.phrasing import show_value


class UndeclaredProperty(NamedTuple):
    """A property of `branch` that the other schema does not declare."""

    branch: SchemaNode
    # Its name, or EACH_VALUE for the entries of a map.
    step: PathStep
    node: SchemaNode


def is_structured(branch: SchemaNode, type_name: str) -> bool:
    """Tells whether a branch describes objects (or arrays) by their parts, and not by listing values."""
    if "enum" in branch:
        return False
    if "type" in branch:
        return type_name in branch["type"]
    return not KEYWORDS_BY_TYPE[type_name].isdisjoint(branch)


def select_structured(branches: list[SchemaNode], type_name: str) -> list[SchemaNode]:
    """Gives the branches that describe objects (or arrays) by their parts."""
    return [branch for branch in branches if is_structured(branch, type_name)]


def find_undeclared_properties(
    document: SchemaDocument,
    branches: list[SchemaNode],
    other_document: SchemaDocument,
    others: list[SchemaNode],
) -> list[UndeclaredProperty]:
    """Finds the properties of `branches` that no object among `others` declares.

    Finds none if one of those objects gives a meaning to names that it does not declare.
    """
    objects = [branch for branch in others if "object" in types_of(branch)]
    if not objects or not all(_has_fixed_names(other_document, branch) for branch in objects):
        return []
    known = {name for branch in objects for name in declared_properties(other_document, branch)}
    found = []
    for branch in select_structured(branches, "object"):
        for name, node in declared_properties(document, branch).items():
            if name not in known and document.allows_some_value(node):
                found.append(UndeclaredProperty(branch, name, node))
        if is_free_form(document, branch) and can_send_extras(document, branch):
            found.append(UndeclaredProperty(branch, EACH_VALUE, sendable_extras(document, branch)))
    return found


def _has_fixed_names(document: SchemaDocument, branch: SchemaNode) -> bool:
    return (
        "enum" not in branch and "patternProperties" not in branch and not can_send_extras(document, branch)
    )


def split_by_tag(
    document: SchemaDocument,
    shape: SchemaShape,
    other_document: SchemaDocument,
    union: SchemaShape,
    *,
    lossless: bool = False,
) -> SchemaShape:
    """Splits a shape's single object into variants that match those of the other schema's union.

    This needs a tag that the object has and that tells the union's variants apart. Without one, the shape
    is returned as it is. With `lossless`, each variant must also declare all of the object's properties.
    """
    objects, variants = (
        select_structured(shape.branches, "object"),
        select_structured(union.branches, "object"),
    )
    if len(objects) != 1 or len(variants) < 2:
        return shape
    [single] = objects
    names = single.get("properties", {}).keys()
    if lossless and any(names - variant.get("properties", ()) for variant in variants):
        return shape
    variant_tags = [UnionVariant.from_branch(other_document, variant).tags for variant in variants]
    for name, values in UnionVariant.from_branch(document, single).tags.items():
        groups = [tags.get(name, frozenset()) for tags in variant_tags]
        all_values = frozenset().union(*groups)
        tells_variants_apart = all(groups) and sum(map(len, groups)) == len(all_values)
        tag = document.shape(single["properties"][name])
        may_be_null = any("enum" not in branch or None in branch["enum"] for branch in tag.branches)
        if tells_variants_apart and not may_be_null:
            subsets = [values & group for group in groups] + [values - all_values]
            parts = [_narrow_tag(single, name, tag, subset) for subset in subsets if subset]
            others = [branch for branch in shape.branches if branch is not single]
            return replace(shape, branches=others + parts)
    return shape


def _narrow_tag(branch: SchemaNode, name: str, tag: SchemaShape, kept: frozenset[bytes]) -> SchemaNode:
    values = enum_values(tag.branches)
    narrowed = {"enum": [values[key] for key in sorted(kept)], NOTES: tag.notes}
    return {**branch, "properties": {**branch["properties"], name: narrowed}}


def label_variant(document: SchemaDocument, branch: SchemaNode) -> str:
    """Names one object of a union by its tag, or else by its properties."""
    properties = branch.get("properties", {})
    for name, node in properties.items():
        values = list(enum_values(document.shape(node).branches).values())
        if len(values) == 1:
            return f"{name} = {show_value(values[0])}"
    names = ", ".join(list(properties)[:5]) or "any properties"
    return "{" + names + "}"


class UnionVariant(Struct, frozen=True):
    """One variant of a union, with the facts that are used to find its counterpart in another union."""

    branch: SchemaNode
    # Short texts that similar variants share: property names, what is required, and what a list or map holds.
    features: frozenset[str]
    # The encoded values of each tag.
    tags: dict[str, frozenset[bytes]]
    # Each property and each other keyword, encoded. They tell apart variants that have the same features.
    parts: frozenset[bytes]

    @classmethod
    def from_branch(cls, document: SchemaDocument, branch: SchemaNode) -> "UnionVariant":
        """Collects the features, tags and parts of a branch."""
        properties = branch.get("properties", {})
        features = {*properties, *(f"required {name}" for name in branch.get("required", ()))}
        if not properties:
            features |= _collect_member_features(document, branch)
        tags = {}
        for name, node in properties.items():
            if values := enum_values(document.shape(node).branches):
                tags[name] = frozenset(values)
        parts = map(encode_json, [*properties.items(), *without(branch, "properties").items()])
        return cls(branch, frozenset(features), tags, frozenset(parts))

    @property
    def names(self) -> Collection[str]:
        """The names of its properties."""
        properties: dict[str, SchemaNode] = self.branch.get("properties", {})
        return properties.keys()

    @property
    def outline(self) -> Hashable:
        """A key that equivalent variants share, so that they can be found without comparing every pair."""
        return self.features, encode_json({name: sorted(values) for name, values in self.tags.items()})

    def list_traits(self) -> list[Hashable]:
        """Lists all that it may share with its counterpart: its features, its parts, and each value of each tag."""
        tag_values = [(name, value) for name, values in self.tags.items() for value in values]
        return [*self.features, *self.parts, *tag_values]

    def score_similarity(self, other: "UnionVariant") -> float:
        """Gives one point for each shared tag, and up to one more for shared features. 0 means unrelated."""
        if self.conflicts_with(other):
            return 0
        shared_tags = len(self.tags.keys() & other.tags.keys())
        return shared_tags + len(self.features & other.features) / max(len(self.features | other.features), 1)

    def is_tolerated_by(self, other: "UnionVariant") -> bool:
        """Tells whether `other` accepts this variant's values only because it ignores undeclared names."""
        names, other_names = set(self.names), set(other.names)
        is_open = "additionalProperties" not in other.branch and bool(other_names)
        has_required = set(other.branch.get("required", ())) <= set(self.branch.get("required", ()))
        return is_open and has_required and not names <= other_names and not self.conflicts_with(other)

    def conflicts_with(self, other: "UnionVariant") -> bool:
        """Tells whether the two have no value in common for some tag, so that no object can fit both."""
        shared_tags = self.tags.keys() & other.tags.keys()
        return any(self.tags[name].isdisjoint(other.tags[name]) for name in shared_tags)


def _collect_member_features(document: SchemaDocument, branch: SchemaNode) -> set[str]:
    """Describes what a list or a map holds."""
    features = set()
    other_members = branch.get("items") or branch.get("additionalProperties") or {}
    for member in (*branch.get("prefixItems", ()), other_members):
        for option in document.shape(member).branches:
            features |= {f"holds {type_family(name)}" for name in types_of(option)}
            features |= {f"holds .{name}" for name in option.get("properties", ())}
    return features
