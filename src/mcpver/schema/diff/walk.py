"""Walks two schemas side by side, and lists where they differ.

At each position the walk compares the notes, pairs up the object and array branches and descends into
them, and hands the other branches to `leaves`. Where that is not conclusive, `whole_node` corrects it.
"""

from collections import Counter
from collections.abc import Hashable

from msgspec.structs import replace

from mcpver.findings.finding import Side
from mcpver.schema.diff.annotations import compare_notes, compare_shape_notes
from mcpver.schema.diff.cases import ConditionalCase, extract_shared_cases
from mcpver.schema.diff.change import REFUSALS, ChangeKind, SchemaChange
from mcpver.schema.diff.change_collector import ChangeCollector, MatchProperties
from mcpver.schema.diff.conditions import compare_conditions
from mcpver.schema.diff.leaves import LeafBranches, compare_leaves, restore_safe_bounds
from mcpver.schema.diff.objects import ObjectComparer
from mcpver.schema.diff.pairing import BranchPair, pair_branches, remove_paired_types
from mcpver.schema.diff.variants import label_variant, split_by_tag
from mcpver.schema.diff.whole_node import check_whole_node, explains_a_refusal, needs_whole_node_check
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import (
    ANYTHING,
    ARGUMENTS,
    IN_PLACE,
    NOTES,
    NOTHING,
    SchemaNode,
    list_references,
    strip_notes,
    without,
)
from mcpver.schema.reading.normalise import MAX_DEPTH, SAFE_BOUNDS
from mcpver.schema.reading.shape import SchemaShape
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE
from mcpver.support.json_value import encode_json
from mcpver.support.phrasing import join_names

# A shared definition is reported at each place that uses it, but those can be exponentially many.
_MAX_VISITS = 32


def find_schema_changes(
    old: SchemaDocument, new: SchemaDocument, side: Side, match: MatchProperties
) -> list[SchemaChange]:
    """Lists the changes between two input schemas or two output schemas. `match` guesses the renames."""
    return _SchemaWalker(ChangeCollector(old, new, side), match).find_changes()


class _SchemaWalker:
    def __init__(self, collector: ChangeCollector, match: MatchProperties) -> None:
        self._collector = collector
        self._match = match
        self._changed_definitions = _find_changed_definitions(collector.old, collector.new)
        # The next three stop the walk in schemas with references. Their keys are encoded pairs of nodes.
        self._in_progress: set[bytes] = set()
        self._visits: Counter[bytes] = Counter()
        self._skipped_pairs = 0
        # Refusals in nodes where a pair was skipped. They may only repeat a change that is reported elsewhere.
        self._possible_repeats: list[SchemaChange] = []

    def find_changes(self) -> list[SchemaChange]:
        collector = self._collector
        old, new = collector.old.root, collector.new.root
        if collector.is_input:
            old, new = _as_arguments(old), _as_arguments(new)
        self._compare_nodes(WalkPosition(), old, new)
        changes = collector.changes
        if any(change.effect in REFUSALS and change.witness is None for change in changes):
            # Such a refusal may be where no value can reach, as in the items of an array that must be empty.
            sent, received = collector.to_sender_receiver(old, new)
            if collector.check_receiver_accepts(WalkPosition(), sent, received).holds:
                changes = [change for change in changes if change.effect not in REFUSALS]
        if not explains_a_refusal(changes):
            changes += self._possible_repeats[:1]
        return _remove_duplicates(changes)

    def _compare_nodes(self, position: WalkPosition, old: SchemaNode, new: SchemaNode) -> None:
        collector = self._collector
        if self._is_unchanged(old, new):
            return
        if len(position.old_path) > MAX_DEPTH:
            detail = f"it changed more than {MAX_DEPTH} levels deep"
            old, new = collector.old.standalone(old), collector.new.standalone(new)
            collector.add(ChangeKind.UNDECIDED, position, detail, old, new)
            return
        old_shape, new_shape = collector.old.shape(old), collector.new.shape(new)
        old_bounded = restore_safe_bounds(old, old_shape, new_shape)
        new_bounded = restore_safe_bounds(new, new_shape, old_shape)
        if (old_bounded, new_bounded) != (old, new):
            # The bounds are compared as assertions now, and must not be reported as notes too.
            old_shape = replace(old_shape, notes=without(old_shape.notes, SAFE_BOUNDS))
            new_shape = replace(new_shape, notes=without(new_shape.notes, SAFE_BOUNDS))
        compare_shape_notes(collector, position, old_shape, new_shape)
        key = b""
        if collector.old.definitions and len(old_shape.branches) > 1:
            # A union that holds itself would repeat each of its changes on every level.
            key = encode_json([old_shape.branches, new_shape.branches])
            if key in self._in_progress:
                self._skipped_pairs += 1
                return
        self._in_progress.add(key)
        start = len(collector.changes)
        self._compare_assertions(position, old_bounded, new_bounded)
        self._in_progress.discard(key)
        if collector.is_input and new_shape.is_untyped and old_shape.branches and not old_shape.is_untyped:
            self._mark_lost_type(position, start)

    def _is_unchanged(self, old: SchemaNode, new: SchemaNode) -> bool:
        encoded = encode_json(old)
        if encoded != encode_json(new):
            return False
        return not self._changed_definitions or self._changed_definitions.isdisjoint(list_references(encoded))

    def _mark_lost_type(self, position: WalkPosition, start: int) -> None:
        """Marks the widening that was found at this position, from index `start` on, as the loss of a type."""
        if position.old_path[-1:] == (EACH_VALUE,):
            return
        changes = self._collector.changes
        for index in reversed(range(start, len(changes))):
            if changes[index].effect is ChangeKind.RELAXED and changes[index].path == position.old_path:
                changes[index] = replace(changes[index], effect=ChangeKind.TYPE_LOST)
                return

    def _compare_assertions(self, position: WalkPosition, old: SchemaNode, new: SchemaNode) -> None:
        collector = self._collector
        start, skipped_before = len(collector.changes), self._skipped_pairs
        old_shape, new_shape = self._align_shapes(old, new)
        sender, receiver = collector.to_sender_receiver(old_shape, new_shape)
        pairs = pair_branches(collector, sender.branches, receiver.branches)
        self._compare_pairs(position, pairs, in_union=len(sender.branches) > 1 and len(receiver.branches) > 1)
        old_unpaired, new_unpaired = collector.to_old_new(
            remove_paired_types(sender.branches, [(pair.type_name, pair.sender) for pair in pairs]),
            remove_paired_types(receiver.branches, [(pair.type_name, pair.receiver) for pair in pairs]),
        )
        old_leaves = LeafBranches(old, old_shape, old_unpaired)
        new_leaves = LeafBranches(new, new_shape, new_unpaired)
        compare_leaves(collector, position, old_leaves, new_leaves)
        if not needs_whole_node_check(sender, receiver, pairs, collector.changes[start:]):
            return
        refusal = check_whole_node(collector, position, old, new, start)
        if refusal is None:
            return
        if self._skipped_pairs > skipped_before:
            self._possible_repeats.append(refusal)
        else:
            collector.changes.append(refusal)

    def _align_shapes(self, old: SchemaNode, new: SchemaNode) -> tuple[SchemaShape, SchemaShape]:
        """Gives the two shapes. If one is a tagged union and the other a single object, that object is split."""
        collector = self._collector
        old_shape, new_shape = collector.old.shape(old), collector.new.shape(new)
        # A result's field is not removed while one of the new variants has it, so the split must lose none.
        return (
            split_by_tag(collector.old, old_shape, collector.new, new_shape, lossless=not collector.is_input),
            split_by_tag(collector.new, new_shape, collector.old, old_shape),
        )

    def _compare_pairs(self, position: WalkPosition, pairs: list[BranchPair], *, in_union: bool) -> None:
        """Compares each pair. A change that only some variants of a union have is marked with their labels."""
        changes = self._collector.changes
        start = len(changes)
        variant_count = len([pair for pair in pairs if pair.type_name == "object"])
        labels_by_change: dict[Hashable, list[str]] = {}
        for pair in pairs:
            pair_start = len(changes)
            self._compare_pair(position, pair, in_union=in_union)
            if variant_count > 1 and pair.type_name == "object":
                for change in changes[pair_start:]:
                    label = label_variant(self._collector.sender, pair.sender)
                    labels_by_change.setdefault(_identify_change(change), []).append(label)
        if not labels_by_change:
            return
        for index, change in enumerate(changes[start:], start):
            labels = list(dict.fromkeys(labels_by_change.get(_identify_change(change), ())))
            if 0 < len(labels) < variant_count and not change.scope:
                changes[index] = replace(change, scope=f"variant {join_names(labels, 2)}")

    def _compare_pair(self, position: WalkPosition, pair: BranchPair, *, in_union: bool) -> None:
        collector = self._collector
        old, new = collector.to_old_new(pair.sender, pair.receiver)
        if in_union:
            compare_notes(collector, position, old.get(NOTES, {}), new.get(NOTES, {}))
        key = b""
        if collector.old.definitions or collector.new.definitions:
            ignored = (NOTES, ARGUMENTS, "type")
            key = encode_json([pair.type_name, without(old, *ignored), without(new, *ignored)])
            self._visits[key] += 1
            if key in self._in_progress or self._visits[key] > _MAX_VISITS:
                self._skipped_pairs += 1
                return
        self._in_progress.add(key)
        if pair.type_name == "object":
            self._compare_objects(position, pair)
        else:
            self._compare_arrays(position, _with_length_limit(old), _with_length_limit(new))
        self._in_progress.discard(key)

    def _compare_objects(self, position: WalkPosition, pair: BranchPair) -> None:
        collector = self._collector
        old, new = collector.to_old_new(pair.sender, pair.receiver)
        old_elsewhere, new_elsewhere = collector.to_old_new(pair.sent_elsewhere, pair.received_elsewhere)
        comparer = ObjectComparer(collector, position, old, new, self._compare_nodes)
        comparer.compare(self._match, old_elsewhere, new_elsewhere)
        uncompared = old, new
        if not IN_PLACE.isdisjoint(new):
            shared = extract_shared_cases(collector.old, old, collector.new, new)
            for case in shared.cases:
                self._compare_case(position, case)
            uncompared = shared.old_rest, shared.new_rest
        compare_conditions(collector, position, "object", (old, new), uncompared)

    def _compare_case(self, position: WalkPosition, case: ConditionalCase) -> None:
        changes = self._collector.changes
        start = len(changes)
        self._compare_nodes(position, case.old, case.new)
        changes[start:] = [replace(change, scope=change.scope or case.label) for change in changes[start:]]

    def _compare_arrays(self, position: WalkPosition, old: SchemaNode, new: SchemaNode) -> None:
        prefix_length = max(len(old.get("prefixItems", ())), len(new.get("prefixItems", ())))
        # The first index after the prefix stands for all later items.
        count = prefix_length + 1
        count = min(count, old.get("maxItems", count), new.get("maxItems", count))
        for index in range(count):
            inner = position.descend(old, new, index if prefix_length else EACH_ITEM)
            self._compare_nodes(inner, _get_item_schema(old, index), _get_item_schema(new, index))
        compare_conditions(self._collector, position, "array", (old, new), (old, new))


def _as_arguments(root: SchemaNode) -> SchemaNode:
    return {**root, "type": ["object"], ARGUMENTS: True}


def _get_item_schema(array: SchemaNode, index: int) -> SchemaNode:
    prefix: list[SchemaNode] = array.get("prefixItems", [])
    return prefix[index] if index < len(prefix) else array.get("items", ANYTHING)


def _with_length_limit(branch: SchemaNode) -> SchemaNode:
    """Rewrites `items: false` as the `maxItems` that means the same."""
    if strip_notes(branch.get("items", ANYTHING)) != NOTHING:
        return branch
    length = len(branch.get("prefixItems", ()))
    return {**without(branch, "items"), "maxItems": min(length, branch.get("maxItems", length))}


def _identify_change(change: SchemaChange) -> Hashable:
    return change.effect, change.path, change.detail or encode_json([change.old, change.new])


def _remove_duplicates(changes: list[SchemaChange]) -> list[SchemaChange]:
    """Keeps one of each change, and prefers one that has a witness."""
    unique: dict[Hashable, SchemaChange] = {}
    for change in changes:
        key = _identify_change(change)
        if key not in unique or (change.witness and not unique[key].witness):
            unique[key] = change
    return list(unique.values())


def _find_changed_definitions(old: SchemaDocument, new: SchemaDocument) -> set[str]:
    """Finds the definitions that differ, or that refer to one that does."""
    referrers: dict[str, list[str]] = {}
    waiting = []
    for name, node in old.definitions.items():
        encoded = encode_json(node)
        for target in list_references(encoded):
            referrers.setdefault(target, []).append(name)
        if encoded != encode_json(new.definitions.get(name)):
            waiting.append(name)
    changed: set[str] = set()
    while waiting:
        name = waiting.pop()
        if name not in changed:
            changed.add(name)
            waiting += referrers.get(name, ())
    return changed
