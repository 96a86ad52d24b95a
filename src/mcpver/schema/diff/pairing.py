"""Decides which object and array branches of two shapes are the same thing, to be compared part by part."""

from msgspec import Struct

from mcpver.schema.diff.change_collector import ChangeCollector
from mcpver.schema.diff.equivalence import are_equivalent
from mcpver.schema.diff.variants import UnionVariant, select_structured
from mcpver.schema.reading.keywords import KEYWORDS_BY_TYPE, NOTHING, SchemaNode, types_of
from mcpver.schema.reading.sent_values import is_free_form


class BranchPair(Struct, frozen=True):
    type_name: str
    sender: SchemaNode
    receiver: SchemaNode
    # Where one object was split into variants, or merged from them: the names that the other variants declare.
    sent_elsewhere: frozenset[str] = frozenset()
    received_elsewhere: frozenset[str] = frozenset()


def pair_branches(
    ledger: ChangeCollector, sent: list[SchemaNode], received: list[SchemaNode]
) -> list[BranchPair]:
    """Each of the sender's branches with the receiver's that is most like it, if any is."""
    pairs = []
    for type_name in ("object", "array"):
        ours, theirs = select_structured(sent, type_name), select_structured(received, type_name)
        if len(ours) == len(theirs) == 1:
            pairs.append(BranchPair(type_name, ours[0], theirs[0]))
        elif ours and theirs:
            pairs += _pair_variants(ledger, type_name, ours, theirs)
    return [pair for pair in pairs if _has_parts(ledger, pair)]


def _pair_variants(
    ledger: ChangeCollector, type_name: str, sent: list[SchemaNode], received: list[SchemaNode]
) -> list[BranchPair]:
    ours = [UnionVariant.of(ledger.sender, branch) for branch in sent]
    theirs = [UnionVariant.of(ledger.receiver, branch) for branch in received]
    by_outline: dict[object, list[int]] = {}
    for index, variant in enumerate(theirs):
        by_outline.setdefault(variant.outline, []).append(index)
    pairs, changed, unchanged = [], [], set()
    for variant in ours:
        alike = by_outline.get(variant.outline, [])
        twin = next(
            (i for i in alike if are_equivalent(ledger.sender, variant.branch, ledger.receiver, received[i])),
            None,
        )
        if twin is None:
            changed.append(variant)
        else:
            unchanged.add(twin)
            pairs.append(BranchPair(type_name, variant.branch, received[twin]))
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
            pairs.append(BranchPair(type_name, variant.branch, best.branch, *elsewhere))
    return pairs


def _has_parts(ledger: ChangeCollector, pair: BranchPair) -> bool:
    """An input that turns from a free-form map into a record, or back, is one change, not one a property."""
    if pair.type_name == "array" or not ledger.is_input:
        return True
    was_free, is_free = is_free_form(ledger.old, pair.sender), is_free_form(ledger.new, pair.receiver)
    is_emptied = "properties" in pair.receiver or pair.receiver.get("additionalProperties") == NOTHING
    return was_free == is_free or (is_free and is_emptied)


def remove_paired_types(branches: list[SchemaNode], paired: list[tuple[str, SchemaNode]]) -> list[SchemaNode]:
    """What is left of the branches once the paired types are taken out of them."""
    keys = {(type_name, id(branch)) for type_name, branch in paired}
    rest = []
    for branch in branches:
        taken = [type_name for type_name in ("object", "array") if (type_name, id(branch)) in keys]
        if not taken:
            rest.append(branch)
        elif types := [type_name for type_name in types_of(branch) if type_name not in taken]:
            gone = frozenset().union(*(KEYWORDS_BY_TYPE[type_name] for type_name in taken))
            rest.append({**{k: v for k, v in branch.items() if k not in gone}, "type": types})
    return rest
