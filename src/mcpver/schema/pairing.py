"""Decides which object and array branches of two shapes are the same thing, to be compared part by part."""

from msgspec import Struct

from mcpver.model.json_value import encode, show
from mcpver.schema.describe import enum_values
from mcpver.schema.document import Document
from mcpver.schema.equivalence import equivalent
from mcpver.schema.keywords import BY_TYPE, NOTHING, Node, family, types_of
from mcpver.schema.ledger import Ledger
from mcpver.schema.reading import is_free_form


class Pair(Struct, frozen=True):
    type_name: str
    sender: Node
    receiver: Node
    # Where one object was split into variants, or merged from them: the names that the other variants declare.
    sent_elsewhere: frozenset[str] = frozenset()
    received_elsewhere: frozenset[str] = frozenset()


def structured(branches: list[Node], type_name: str) -> list[Node]:
    """The branches that describe objects (or arrays) by their parts."""
    return [
        branch
        for branch in branches
        if "enum" not in branch
        and (type_name in branch["type"] if "type" in branch else not BY_TYPE[type_name].isdisjoint(branch))
    ]


def pair_up(ledger: Ledger, sent: list[Node], received: list[Node]) -> list[Pair]:
    """Each of the sender's branches with the receiver's that is most like it, if any is."""
    pairs = []
    for type_name in ("object", "array"):
        ours, theirs = structured(sent, type_name), structured(received, type_name)
        if len(ours) == len(theirs) == 1:
            pairs.append(Pair(type_name, ours[0], theirs[0]))
        elif ours and theirs:
            pairs += _pair_variants(ledger, type_name, ours, theirs)
    return [pair for pair in pairs if _has_parts(ledger, pair)]


def _pair_variants(ledger: Ledger, type_name: str, sent: list[Node], received: list[Node]) -> list[Pair]:
    ours = [_Variant.of(ledger.sender, branch) for branch in sent]
    theirs = [_Variant.of(ledger.receiver, branch) for branch in received]
    by_outline: dict[object, list[int]] = {}
    for index, variant in enumerate(theirs):
        by_outline.setdefault(variant.outline, []).append(index)
    pairs, changed, unchanged = [], [], set()
    for variant in ours:
        alike = by_outline.get(variant.outline, [])
        twin = next(
            (i for i in alike if equivalent(ledger.sender, variant.branch, ledger.receiver, received[i])),
            None,
        )
        if twin is None:
            changed.append(variant)
        else:
            unchanged.add(twin)
            pairs.append(Pair(type_name, variant.branch, received[twin]))
    free = [variant for index, variant in enumerate(theirs) if index not in unchanged]
    for variant in changed:
        best = max(free, key=variant.likeness, default=None)
        if best is None or not variant.likeness(best):
            # An open variant that swallows the calls meant for a lost one hides that their parameters are gone.
            best = next((other for other in theirs if ledger.is_input and variant.falls_into(other)), None)
        if best is not None:
            split, merged = len(ours) < len(theirs), len(ours) > len(theirs)
            elsewhere = (
                best.names_in(ours if merged else [], variant),
                variant.names_in(theirs if split else [], best),
            )
            pairs.append(Pair(type_name, variant.branch, best.branch, *elsewhere))
    return pairs


def _has_parts(ledger: Ledger, pair: Pair) -> bool:
    """An input that turns from a free-form map into a record, or back, is one change, not one a property."""
    if pair.type_name == "array" or not ledger.is_input:
        return True
    was_free, is_free = is_free_form(ledger.old, pair.sender), is_free_form(ledger.new, pair.receiver)
    is_emptied = "properties" in pair.receiver or pair.receiver.get("additionalProperties") == NOTHING
    return was_free == is_free or (is_free and is_emptied)


def remainder(branches: list[Node], paired: list[tuple[str, Node]]) -> list[Node]:
    """What is left of the branches once the paired types are taken out of them."""
    keys = {(type_name, id(branch)) for type_name, branch in paired}
    rest = []
    for branch in branches:
        taken = [type_name for type_name in ("object", "array") if (type_name, id(branch)) in keys]
        if not taken:
            rest.append(branch)
        elif types := [type_name for type_name in types_of(branch) if type_name not in taken]:
            gone = frozenset().union(*(BY_TYPE[type_name] for type_name in taken))
            rest.append({**{k: v for k, v in branch.items() if k not in gone}, "type": types})
    return rest


def variant_label(document: Document, branch: Node) -> str:
    """Names one object of a union by its tag, or else by its properties."""
    for name, node in branch.get("properties", {}).items():
        values = list(enum_values(document.shape(node).branches).values())
        if len(values) == 1:
            return f"{name} = {show(values[0])}"
    return "{" + (", ".join(list(branch.get("properties", ()))[:5]) or "any properties") + "}"


class _Variant(Struct, frozen=True):
    branch: Node
    features: frozenset[str]
    # The properties that list their values. Two variants that disagree on one are never the same.
    tags: dict[str, frozenset[bytes]]

    @classmethod
    def of(cls, document: Document, branch: Node) -> "_Variant":
        properties = branch.get("properties", {})
        features = {*properties, *(f"required {name}" for name in branch.get("required", ()))}
        if not properties:
            rest = branch.get("items") or branch.get("additionalProperties") or {}
            for member in (*branch.get("prefixItems", ()), rest):
                for option in document.shape(member).branches:
                    features |= {f"holds {family(name)}" for name in types_of(option)}
                    features |= {f"holds .{name}" for name in option.get("properties", ())}
        enums = {name: enum_values(document.shape(node).branches) for name, node in properties.items()}
        return cls(
            branch, frozenset(features), {name: frozenset(values) for name, values in enums.items() if values}
        )

    @property
    def outline(self) -> object:
        return self.features, encode({name: sorted(values) for name, values in self.tags.items()})

    def likeness(self, other: "_Variant") -> float:
        if self._conflicts_with(other):
            return 0
        shared_tags = len(self.tags.keys() & other.tags.keys())
        return shared_tags + len(self.features & other.features) / max(len(self.features | other.features), 1)

    def falls_into(self, other: "_Variant") -> bool:
        names, others = (set(variant.branch.get("properties", ())) for variant in (self, other))
        is_open = "additionalProperties" not in other.branch and bool(others)
        satisfied = set(other.branch.get("required", ())) <= set(self.branch.get("required", ()))
        return is_open and satisfied and not names <= others and not self._conflicts_with(other)

    def names_in(self, variants: list["_Variant"], but: "_Variant") -> frozenset[str]:
        alike = (variant for variant in variants if variant is not but and not self._conflicts_with(variant))
        return frozenset(name for variant in alike for name in variant.branch.get("properties", ()))

    def _conflicts_with(self, other: "_Variant") -> bool:
        return any(
            self.tags[name].isdisjoint(other.tags[name]) for name in self.tags.keys() & other.tags.keys()
        )
