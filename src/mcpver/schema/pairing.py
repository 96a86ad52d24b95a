"""Decides which object and array branches of two shapes are the same thing, to be compared part by part."""

from typing import NamedTuple

from mcpver.model.json_value import encode, show
from mcpver.schema.describe import enum_values
from mcpver.schema.document import Document
from mcpver.schema.keywords import BY_TYPE, Node, bare, family, types_of


class Pair(NamedTuple):
    type_name: str
    sender: Node
    receiver: Node


def structured(branches: list[Node], type_name: str) -> list[Node]:
    """The branches that describe objects (or arrays) by their parts."""
    return [
        branch
        for branch in branches
        if "enum" not in branch
        and (type_name in branch["type"] if "type" in branch else not BY_TYPE[type_name].isdisjoint(branch))
    ]


def pair_up(sender: Document, receiver: Document, sent: list[Node], received: list[Node]) -> list[Pair]:
    """Each of the sender's branches with the receiver's that is most like it, if any is."""
    pairs = []
    for type_name in ("object", "array"):
        ours, theirs = structured(sent, type_name), structured(received, type_name)
        if len(ours) == len(theirs) == 1:
            pairs.append(Pair(type_name, ours[0], theirs[0]))
            continue
        offers = [_Profile.of(receiver, branch) for branch in theirs]
        for branch in ours:
            profile = _Profile.of(sender, branch)
            score, index = max(
                ((profile.likeness(offer), -i) for i, offer in enumerate(offers)), default=(0, 0)
            )
            if score > 0:
                pairs.append(Pair(type_name, branch, theirs[-index]))
    return pairs


def stand_ins(
    sender: Document, receiver: Document, pair: Pair, sent: list[Node], received: list[Node]
) -> tuple[set[str], set[str]]:
    """For (sender, receiver): the names declared by variants that one object was split into, or merged from."""

    def names(document: Document, branches: list[Node], own: Node, opposite: _Profile) -> set[str]:
        return {
            name
            for branch in branches
            if branch is not own and _Profile.of(document, branch).likeness(opposite) > 0
            for name in branch.get("properties", ())
        }

    ours, theirs = structured(sent, "object"), structured(received, "object")
    if len(ours) > len(theirs):
        return names(sender, ours, pair.sender, _Profile.of(receiver, pair.receiver)), set()
    if len(ours) < len(theirs):
        return set(), names(receiver, theirs, pair.receiver, _Profile.of(sender, pair.sender))
    return set(), set()


def remainder(branches: list[Node], paired: list[tuple[str, Node]]) -> list[Node]:
    """What is left of the branches once the paired types are taken out of them."""
    rest = []
    for branch in branches:
        taken = {type_name for type_name, other in paired if other is branch}
        if not taken:
            rest.append(branch)
        elif types := [type_name for type_name in types_of(branch) if type_name not in taken]:
            gone = frozenset().union(*(BY_TYPE[type_name] for type_name in taken))
            rest.append({**{k: v for k, v in branch.items() if k not in gone}, "type": types})
    return rest


def variant_label(document: Document, branch: Node) -> str:
    """Names one object of a union by its tag, or else by its properties."""
    for name, values in _Profile.of(document, branch).tags.items():
        if len(values) == 1:
            value = next(iter(enum_values(document.shape(branch["properties"][name]).branches).values()))
            return f"{name} = {show(value)}"
    return "{" + (", ".join(list(branch.get("properties", ()))[:5]) or "any properties") + "}"


class _Profile(NamedTuple):
    form: bytes
    features: frozenset[str]
    tags: dict[str, frozenset[bytes]]

    @classmethod
    def of(cls, document: Document, branch: Node) -> "_Profile":
        properties = branch.get("properties", {})
        features = {*properties, *(f"required {name}" for name in branch.get("required", ()))}
        if "items" in branch:
            for item in document.shape(branch["items"]).branches:
                features |= {*map(family, types_of(item)), *item.get("properties", ())}
        enums = {name: enum_values(document.shape(node).branches) for name, node in properties.items()}
        tags = {name: frozenset(values) for name, values in enums.items() if values}
        return cls(encode(bare(branch)), frozenset(features), tags)

    def likeness(self, other: "_Profile") -> float:
        if self.form == other.form:
            return 100
        shared_tags = self.tags.keys() & other.tags.keys()
        if any(self.tags[name].isdisjoint(other.tags[name]) for name in shared_tags):
            return 0
        if not self.features or not other.features:
            return 0.01
        return len(shared_tags) + len(self.features & other.features) / len(self.features | other.features)
