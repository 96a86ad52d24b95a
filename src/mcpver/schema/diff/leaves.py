"""Compares leaves: the branches that the walk cannot take apart, such as scalars and unpaired variants."""

from typing import NamedTuple

from mcpver.schema.diff.annotations import compare_notes, has_null_default
from mcpver.schema.diff.change import ChangeKind
from mcpver.schema.diff.change_collector import ChangeCollector
from mcpver.schema.diff.describe import describe_branch_changes, enum_values
from mcpver.schema.diff.equivalence import are_equivalent
from mcpver.schema.diff.formats import compare_formats, has_unpromised_format
from mcpver.schema.diff.variants import (
    find_undeclared_properties,
    is_structured,
    label_variant,
    select_structured,
)
from mcpver.schema.reading.keywords import NOTES, SchemaNode, any_of, strip_notes, types_of, without
from mcpver.schema.reading.normalise import SAFE_BOUNDS
from mcpver.schema.reading.sent_values import declared_properties
from mcpver.schema.reading.shape import SchemaShape
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.field_path import EACH_VALUE
from mcpver.support.json_value import encode_json
from mcpver.support.phrasing import join_names


class LeafBranches(NamedTuple):
    """The old or the new schema at one position, with those of its branches that found no pair."""

    node: SchemaNode
    shape: SchemaShape
    unpaired: list[SchemaNode]


def compare_leaves(
    collector: ChangeCollector, position: WalkPosition, old: LeafBranches, new: LeafBranches
) -> None:
    """Records the changes among the unpaired branches, which the engine judges as one union."""
    if not old.unpaired and not new.unpaired:
        return
    _compare_variant_notes(collector, position, old.unpaired, new.unpaired)
    old_union, new_union = any_of(old.unpaired), any_of(new.unpaired)
    if are_equivalent(collector.old, old_union, collector.new, new_union):
        return
    sender, receiver = collector.to_sender_receiver(old, new)
    formats_differ = compare_formats(collector, position, sender.unpaired, receiver.unpaired)
    containment = collector.check_receiver_accepts(position, any_of(sender.unpaired), receiver.node)
    if containment.holds is not True:
        kind = _classify_refusal(collector, position, sender, receiver)
        if formats_differ:
            # The format has been reported as a change of its own.
            old, new = _remove_formats(old), _remove_formats(new)
        detail = _describe_leaves(collector, old, new)
        collector.add_refusal(position, containment, detail, old_union, new_union, kind)
        return
    if formats_differ or _report_undeclared(collector, position, sender.unpaired, receiver.shape.branches):
        return
    if _accepts_more(collector, sender, receiver):
        collector.add_relaxation(position, _describe_leaves(collector, old, new), old_union, new_union)


def restore_safe_bounds(node: SchemaNode, shape: SchemaShape, other: SchemaShape) -> SchemaNode:
    """Puts a safe-integer bound back into a node, if the other schema has a real bound of that kind.

    Generators add these bounds to every integer, so the normaliser turns them into notes.
    """
    bounds = shape.notes.get(SAFE_BOUNDS, {})
    restored = {key: bounds[key] for key in bounds if any(key in branch for branch in other.branches)}
    return {**node, **restored} if restored else node


def _remove_formats(leaves: LeafBranches) -> LeafBranches:
    return leaves._replace(unpaired=[without(branch, "format") for branch in leaves.unpaired])


def _accepts_more(collector: ChangeCollector, sender: LeafBranches, receiver: LeafBranches) -> bool:
    """Tells whether the receiver allows a format, a property or a value that the sender does not."""
    if has_unpromised_format(receiver.unpaired, sender.unpaired):
        return True
    if find_undeclared_properties(
        collector.receiver, receiver.unpaired, collector.sender, sender.shape.branches
    ):
        return True
    return collector.check_sender_accepts(sender.node, any_of(receiver.unpaired)).holds is not True


def _report_undeclared(
    collector: ChangeCollector, position: WalkPosition, sent: list[SchemaNode], received: list[SchemaNode]
) -> bool:
    """Records each property that is sent and that the receiver does not declare. Tells whether there was any.

    An open object accepts such a property, but does nothing with it.
    """
    undeclared = find_undeclared_properties(collector.sender, sent, collector.receiver, received)
    for branch, step, node in undeclared:
        inner = position.descend(branch, branch, step)
        schema = collector.sender.standalone(node)
        if not collector.is_input:
            collector.add(ChangeKind.ADDED, inner, "field added", None, schema)
            continue
        detail = "parameter removed"
        if step == EACH_VALUE:
            names = [name for other in received for name in declared_properties(collector.receiver, other)]
            detail = f"no longer a map: it declares only {join_names(names)}"
        witness = collector.witnesses.for_removed_property(inner, node)
        collector.add(ChangeKind.REMOVED, inner, detail, schema, None, witness)
    return bool(undeclared)


def _describe_leaves(collector: ChangeCollector, old: LeafBranches, new: LeafBranches) -> str:
    variant_phrases = _describe_variants(collector, old, new)
    if not variant_phrases:
        return describe_branch_changes(_add_paired_types(old), _add_paired_types(new))
    old_others = [branch for branch in old.unpaired if not is_structured(branch, "object")]
    new_others = [branch for branch in new.unpaired if not is_structured(branch, "object")]
    if not old_others or not new_others:
        # Both sides still allow objects. Without this, an empty side would be described as "nothing".
        old_others.append({"type": ["object"]})
        new_others.append({"type": ["object"]})
    if other_changes := describe_branch_changes(old_others, new_others):
        return "; ".join([other_changes, *variant_phrases])
    return "; ".join(variant_phrases)


def _describe_variants(collector: ChangeCollector, old: LeafBranches, new: LeafBranches) -> list[str]:
    """Names the objects that were removed from, or added to, a union of objects."""
    counts = [len(select_structured(side.shape.branches, "object")) for side in (old, new)]
    if min(counts) == 0 or max(counts) == 1:
        return []
    phrases = []
    for document, side, verb in ((collector.old, old, "removed"), (collector.new, new, "added")):
        labels = [label_variant(document, branch) for branch in select_structured(side.unpaired, "object")]
        if labels:
            noun = "variants" if len(labels) > 1 else "variant"
            phrases.append(f"{noun} {join_names(labels, 3)} {verb}")
    return phrases


def _add_paired_types(leaves: LeafBranches) -> list[SchemaNode]:
    """Gives the unpaired branches, and only the type of the paired ones, which are described elsewhere."""
    branches = list(leaves.unpaired)
    for name in ("object", "array"):
        if select_structured(leaves.shape.branches, name) and not select_structured(leaves.unpaired, name):
            branches.append({"type": [name]})
    return branches


def _classify_refusal(
    collector: ChangeCollector, position: WalkPosition, sender: LeafBranches, receiver: LeafBranches
) -> ChangeKind:
    """Recognises the two kinds of refusal that have a rule of their own."""
    if collector.is_input:
        if has_null_default(sender.shape.notes) and has_null_default(receiver.shape.notes):
            except_null = {"allOf": [any_of(sender.unpaired), {"not": {"type": ["null"]}}]}
            if collector.check_receiver_accepts(position, except_null, receiver.node).holds:
                return ChangeKind.NULL_DROPPED
        return ChangeKind.REFUSED
    are_enums = bool(enum_values(sender.shape.branches) and enum_values(receiver.shape.branches))
    if are_enums and sender.shape.type_families <= receiver.shape.type_families:
        return ChangeKind.NEW_ENUM_VALUE
    return ChangeKind.REFUSED


def _compare_variant_notes(
    collector: ChangeCollector, position: WalkPosition, old: list[SchemaNode], new: list[SchemaNode]
) -> None:
    if len(old) < 2 or len(new) < 2 or not any(NOTES in branch for branch in old + new):
        return
    old_notes = {_identify_variant(branch): branch.get(NOTES, {}) for branch in old}
    new_notes = {_identify_variant(branch): branch.get(NOTES, {}) for branch in new}
    for key in old_notes:
        if key in new_notes:
            compare_notes(collector, position, old_notes[key], new_notes[key])


def _identify_variant(branch: SchemaNode) -> bytes:
    return encode_json(strip_notes(branch).get("enum") or [types_of(branch), branch.get("format")])
