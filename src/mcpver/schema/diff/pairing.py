"""Decides which object and array branches of two shapes are the same thing, to be compared part by part."""

from msgspec import Struct

from mcpver.schema.diff.change_collector import Ledger
from mcpver.schema.diff.equivalence import equivalent
from mcpver.schema.diff.variants import Variant, structured
from mcpver.schema.reading.callers_reading import is_free_form
from mcpver.schema.reading.keywords import BY_TYPE, NOTHING, Node, types_of


class Pair(Struct, frozen=True):
    type_name: str
    sender: Node
    receiver: Node
    # Where one object was split into variants, or merged from them: the names that the other variants declare.
    sent_elsewhere: frozenset[str] = frozenset()
    received_elsewhere: frozenset[str] = frozenset()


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
    ours = [Variant.of(ledger.sender, branch) for branch in sent]
    theirs = [Variant.of(ledger.receiver, branch) for branch in received]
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
