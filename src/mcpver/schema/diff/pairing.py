"""Decides which object and array branches of two shapes belong together, to be compared part by part."""

from collections.abc import Hashable

from msgspec import Struct
from msgspec.structs import replace

from mcpver.schema.diff.change_collector import ChangeCollector
from mcpver.schema.diff.equivalence import are_equivalent
from mcpver.schema.diff.variant_index import VariantIndex
from mcpver.schema.diff.variants import UnionVariant, select_structured
from mcpver.schema.reading.keywords import KEYWORDS_BY_TYPE, NOTHING, SchemaNode, types_of, without
from mcpver.schema.reading.sent_values import is_free_form


class BranchPair(Struct, frozen=True):
    """A branch of the sender and the matching branch of the receiver, both objects or both arrays."""

    type_name: str
    sender: SchemaNode
    receiver: SchemaNode
    # If one object was split into variants, or merged from them: the names that the other variants declare.
    sent_elsewhere: frozenset[str] = frozenset()
    received_elsewhere: frozenset[str] = frozenset()


def pair_branches(
    collector: ChangeCollector, sent: list[SchemaNode], received: list[SchemaNode]
) -> list[BranchPair]:
    """Pairs each of the sender's objects and arrays with the receiver's most similar one, if there is one."""
    pairs = []
    for type_name in ("object", "array"):
        senders, receivers = select_structured(sent, type_name), select_structured(received, type_name)
        if len(senders) == len(receivers) == 1:
            pairs.append(BranchPair(type_name, senders[0], receivers[0]))
        elif senders and receivers:
            pairs += _pair_variants(collector, type_name, senders, receivers)
    return [pair for pair in pairs if _is_comparable_by_parts(collector, pair)]


def _pair_variants(
    collector: ChangeCollector, type_name: str, sent: list[SchemaNode], received: list[SchemaNode]
) -> list[BranchPair]:
    """Pairs the unchanged variants first, and then each changed one with the most similar of the rest."""
    senders = [UnionVariant.from_branch(collector.sender, branch) for branch in sent]
    receivers = [UnionVariant.from_branch(collector.receiver, branch) for branch in received]
    matches = _find_equivalent_variants(collector, senders, receivers)
    pairs = [BranchPair(type_name, sent[index], match.branch) for index, match in matches.items()]
    matched = set(map(id, matches.values()))
    unmatched = VariantIndex([variant for variant in receivers if id(variant) not in matched])
    all_senders, all_receivers = VariantIndex(senders), VariantIndex(receivers)
    for index, sender in enumerate(senders):
        if index in matches:
            continue
        receiver = _find_most_similar(sender, unmatched.list_candidates(sender))
        if receiver is None and collector.is_input:
            # An open variant may accept the calls that were meant for a removed one. Pairing the two
            # shows that the parameters of those calls were removed.
            receiver = next(filter(sender.is_tolerated_by, receivers), None)
        if receiver is None:
            continue
        pair = BranchPair(type_name, sender.branch, receiver.branch)
        if len(senders) > len(receivers):
            names = all_senders.collect_compatible_names(receiver, except_for=sender)
            pair = replace(pair, sent_elsewhere=names)
        elif len(senders) < len(receivers):
            names = all_receivers.collect_compatible_names(sender, except_for=receiver)
            pair = replace(pair, received_elsewhere=names)
        pairs.append(pair)
    return pairs


def _find_equivalent_variants(
    collector: ChangeCollector, senders: list[UnionVariant], receivers: list[UnionVariant]
) -> dict[int, UnionVariant]:
    """Maps the index of each unchanged variant in `senders` to its equivalent in `receivers`."""
    by_outline: dict[Hashable, list[UnionVariant]] = {}
    for receiver in receivers:
        by_outline.setdefault(receiver.outline, []).append(receiver)
    lookalikes = {outline: VariantIndex(variants) for outline, variants in by_outline.items()}
    matches = {}
    for index, sender in enumerate(senders):
        group = lookalikes.get(sender.outline)
        for candidate in group.list_candidates(sender) if group else ():
            if are_equivalent(collector.sender, sender.branch, collector.receiver, candidate.branch):
                matches[index] = candidate
                break
    return matches


def _find_most_similar(variant: UnionVariant, candidates: list[UnionVariant]) -> UnionVariant | None:
    """Of candidates that are equally similar, takes the one with most parts unchanged."""
    best = max(
        candidates,
        key=lambda other: (variant.score_similarity(other), len(variant.parts & other.parts)),
        default=None,
    )
    if best is None or variant.score_similarity(best) == 0:
        return None
    return best


def _is_comparable_by_parts(collector: ChangeCollector, pair: BranchPair) -> bool:
    """Tells whether to compare a pair property by property.

    An input that turns from a free-form map into an object with fixed properties, or back, is reported
    as one change instead.
    """
    if pair.type_name == "array" or not collector.is_input:
        return True
    old, new = pair.sender, pair.receiver
    was_map, is_map = is_free_form(collector.old, old), is_free_form(collector.new, new)
    was_emptied = "properties" in new or new.get("additionalProperties") == NOTHING
    return was_map == is_map or (is_map and was_emptied)


def remove_paired_types(branches: list[SchemaNode], paired: list[tuple[str, SchemaNode]]) -> list[SchemaNode]:
    """Gives what is left of the branches without each (type name, branch) that was paired.

    For example, a branch of type "object or null" leaves "null" once its object is paired.
    """
    paired_keys = {(type_name, id(branch)) for type_name, branch in paired}
    rest = []
    for branch in branches:
        paired_types = [name for name in ("object", "array") if (name, id(branch)) in paired_keys]
        if not paired_types:
            rest.append(branch)
        elif other_types := [name for name in types_of(branch) if name not in paired_types]:
            keywords = [keyword for name in paired_types for keyword in KEYWORDS_BY_TYPE[name]]
            rest.append({**without(branch, *keywords), "type": other_types})
    return rest
