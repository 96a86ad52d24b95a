"""The objects of a union: what tells them apart, and what they declare between them."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from mcpver.schema.diff.describe import enum_values
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import KEYWORDS_BY_TYPE, NOTES, SchemaNode, type_family, types_of
from mcpver.schema.reading.sent_values import declared_properties, is_free_form, sendable_extras
from mcpver.schema.reading.shape import SchemaShape
from mcpver.support.json_value import encode_json
from mcpver.support.phrasing import show_value


def select_structured(branches: list[SchemaNode], type_name: str) -> list[SchemaNode]:
    """The branches that describe objects (or arrays) by their parts."""
    return [
        branch
        for branch in branches
        if "enum" not in branch
        and (
            type_name in branch["type"]
            if "type" in branch
            else not KEYWORDS_BY_TYPE[type_name].isdisjoint(branch)
        )
    ]


def find_undeclared_properties(
    document: SchemaDocument, branches: list[SchemaNode], other: SchemaDocument, others: list[SchemaNode]
) -> Iterator[tuple[SchemaNode, str | None, SchemaNode]]:
    """The (branch, name, schema) of each property that no object of `others` knows. None names a map's entries."""
    objects = [branch for branch in others if "object" in types_of(branch)]
    if not objects or any(
        "enum" in b or "patternProperties" in b or other.shape(sendable_extras(other, b)).branches
        for b in objects
    ):
        return
    known = {name for branch in objects for name in declared_properties(other, branch)}
    for branch in select_structured(branches, "object"):
        for name, node in declared_properties(document, branch).items():
            if name not in known and document.shape(node).branches:
                yield branch, name, node
        if (
            is_free_form(document, branch)
            and document.shape(extras := sendable_extras(document, branch)).branches
        ):
            yield branch, None, extras


def split_by_tag(
    document: SchemaDocument,
    shape: SchemaShape,
    other: SchemaDocument,
    variants: SchemaShape,
    *,
    lossless: bool = False,
) -> SchemaShape:
    """One object whose enum tells the other side's variants apart, as one branch for each of those.

    With `lossless`, only where each variant declares all of the object's properties.
    """
    ours, theirs = select_structured(shape.branches, "object"), select_structured(variants.branches, "object")
    if len(ours) != 1 or len(theirs) < 2:
        return shape
    if lossless and any(ours[0].get("properties", {}).keys() - b.get("properties", ()) for b in theirs):
        return shape
    [flat], tags = ours, [UnionVariant.of(other, branch).tags for branch in theirs]
    for name, values in UnionVariant.of(document, flat).tags.items():
        groups = [own.get(name, frozenset()) for own in tags]
        listed = frozenset().union(*groups)
        if not all(groups) or sum(map(len, groups)) != len(listed):
            continue
        node = flat["properties"][name]
        options = document.shape(node)
        if any("enum" not in branch or None in branch["enum"] for branch in options.branches):
            continue
        by_key = enum_values(options.branches)
        parts = [
            {
                **flat,
                "properties": {
                    **flat["properties"],
                    name: {"enum": [by_key[key] for key in sorted(part)], NOTES: options.notes},
                },
            }
            for part in (*(values & group for group in groups), values - listed)
            if part
        ]
        return replace(shape, branches=[b for b in shape.branches if b is not flat] + parts)
    return shape


def label_variant(document: SchemaDocument, branch: SchemaNode) -> str:
    """Names one object of a union by its tag, or else by its properties."""
    for name, node in branch.get("properties", {}).items():
        values = list(enum_values(document.shape(node).branches).values())
        if len(values) == 1:
            return f"{name} = {show_value(values[0])}"
    return "{" + (", ".join(list(branch.get("properties", ()))[:5]) or "any properties") + "}"


class UnionVariant(Struct, frozen=True):
    branch: SchemaNode
    features: frozenset[str]
    # The properties that list their values. Two variants that disagree on one are never the same.
    tags: dict[str, frozenset[bytes]]

    @classmethod
    def of(cls, document: SchemaDocument, branch: SchemaNode) -> "UnionVariant":
        properties = branch.get("properties", {})
        features = {*properties, *(f"required {name}" for name in branch.get("required", ()))}
        if not properties:
            rest = branch.get("items") or branch.get("additionalProperties") or {}
            for member in (*branch.get("prefixItems", ()), rest):
                for option in document.shape(member).branches:
                    features |= {f"holds {type_family(name)}" for name in types_of(option)}
                    features |= {f"holds .{name}" for name in option.get("properties", ())}
        enums = {name: enum_values(document.shape(node).branches) for name, node in properties.items()}
        return cls(
            branch, frozenset(features), {name: frozenset(values) for name, values in enums.items() if values}
        )

    @property
    def outline(self) -> object:
        return self.features, encode_json({name: sorted(values) for name, values in self.tags.items()})

    def likeness(self, other: "UnionVariant") -> float:
        if self.conflicts_with(other):
            return 0
        shared_tags = len(self.tags.keys() & other.tags.keys())
        return shared_tags + len(self.features & other.features) / max(len(self.features | other.features), 1)

    def falls_into(self, other: "UnionVariant") -> bool:
        names, others = (set(variant.branch.get("properties", ())) for variant in (self, other))
        is_open = "additionalProperties" not in other.branch and bool(others)
        satisfied = set(other.branch.get("required", ())) <= set(self.branch.get("required", ()))
        return is_open and satisfied and not names <= others and not self.conflicts_with(other)

    def names_in(self, variants: list["UnionVariant"], but: "UnionVariant") -> frozenset[str]:
        alike = (variant for variant in variants if variant is not but and not self.conflicts_with(variant))
        return frozenset(name for variant in alike for name in variant.branch.get("properties", ()))

    def conflicts_with(self, other: "UnionVariant") -> bool:
        return any(
            self.tags[name].isdisjoint(other.tags[name]) for name in self.tags.keys() & other.tags.keys()
        )
