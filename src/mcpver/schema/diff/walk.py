"""Walks two schemas side by side, to say where they differ. The engine judges each leaf.

Containment is compositional: if each property and each leaf is contained, so is the whole. Where that
argument fails (overlapping `oneOf`, `unevaluated*`, `patternProperties`) or may overstate (a value that
moved to another variant), the engine has the last word on the whole node.
"""

from collections import Counter

from msgspec.structs import replace

from mcpver.findings.finding import Side
from mcpver.schema.diff.annotations import compare_notes, compare_shape_notes
from mcpver.schema.diff.cases import extract_shared_cases
from mcpver.schema.diff.change import REFUSALS, ChangeKind, SchemaChange
from mcpver.schema.diff.change_collector import ChangeCollector, MatchProperties
from mcpver.schema.diff.conditions import compare_conditions
from mcpver.schema.diff.describe import describe_keyword_changes
from mcpver.schema.diff.equivalence import are_equivalent
from mcpver.schema.diff.leaves import compare_leaves, restore_safe_bounds
from mcpver.schema.diff.objects import ObjectPair
from mcpver.schema.diff.pairing import BranchPair, pair_branches, remove_paired_types
from mcpver.schema.diff.variants import label_variant, split_by_tag
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import (
    ANYTHING,
    ARGUMENTS,
    IN_PLACE,
    KEYWORDS_BY_TYPE,
    NOTES,
    NOTHING,
    SchemaNode,
    list_references,
    strip_notes,
    types_of,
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
_WALKED = {"additionalProperties", "items", "patternProperties", "prefixItems", "properties", "required"}
_CONDITIONS = {name: (KEYWORDS_BY_TYPE[name] | IN_PLACE) - _WALKED for name in ("object", "array")}
_NOT_COMPOSITIONAL = ("anyOf", "oneOf", "patternProperties", "unevaluatedItems", "unevaluatedProperties")
_ABOUT_NOTES = {ChangeKind.ANNOTATION, ChangeKind.DEFAULT, ChangeKind.DESCRIPTION}
_DOUBTS = REFUSALS | {ChangeKind.UNDECIDED}
_EXPLAINS_A_REFUSAL = _DOUBTS | {
    ChangeKind.CLOSED,
    ChangeKind.NULL_DROPPED,
    ChangeKind.REMOVED,
    ChangeKind.RENAMED,
    ChangeKind.REQUIRED_WITH_DEFAULT,
}


def find_schema_changes(
    old: SchemaDocument, new: SchemaDocument, side: Side, match: MatchProperties
) -> list[SchemaChange]:
    return _Walker(ChangeCollector(old, new, side), match).run()


class _Walker:
    def __init__(self, ledger: ChangeCollector, match: MatchProperties) -> None:
        self._ledger = ledger
        self._match = match
        self._changed_definitions = _changed_definitions(ledger.old, ledger.new)
        self._open_pairs: set[bytes] = set()
        self._visits: Counter[bytes] = Counter()
        self._cuts = 0
        self._echoes: list[SchemaChange] = []

    def run(self) -> list[SchemaChange]:
        ledger = self._ledger
        old, new = ledger.old.root, ledger.new.root
        if ledger.is_input:
            old, new = ({**root, "type": ["object"], ARGUMENTS: True} for root in (old, new))
        self._walk(WalkPosition(), old, new)
        changes = ledger.changes
        # A refusal with no witness may lie where no value can reach, as in the items of an empty array.
        unproven = any(change.effect in REFUSALS and change.witness is None for change in changes)
        if unproven and ledger.forward(WalkPosition(), *ledger.roles(old, new)).holds:
            changes = [change for change in changes if change.effect not in REFUSALS]
        if not any(change.effect in _EXPLAINS_A_REFUSAL for change in changes):
            changes += self._echoes[:1]
        unique: dict[tuple[object, ...], SchemaChange] = {}
        for change in changes:
            key = _identity(change)
            if key not in unique or (change.witness and not unique[key].witness):
                unique[key] = change
        return list(unique.values())

    def _walk(self, place: WalkPosition, old: SchemaNode, new: SchemaNode) -> None:
        ledger = self._ledger
        encoded = encode_json(old)
        if encoded == encode_json(new) and not (
            self._changed_definitions and self._changed_definitions.intersection(list_references(encoded))
        ):
            return
        if len(place.old_path) > MAX_DEPTH:
            detail = f"it changed more than {MAX_DEPTH} levels deep"
            ledger.add(
                ChangeKind.UNDECIDED, place, detail, ledger.old.standalone(old), ledger.new.standalone(new)
            )
            return
        before, after = ledger.old.shape(old), ledger.new.shape(new)
        restored = restore_safe_bounds(old, before, after), restore_safe_bounds(new, after, before)
        if restored != (old, new):
            before, after = (replace(s, notes=without(s.notes, SAFE_BOUNDS)) for s in (before, after))
        compare_shape_notes(ledger, place, before, after)
        # A union that holds itself would repeat each of its changes on every level.
        is_union = ledger.old.definitions and len(before.branches) > 1
        key = encode_json([before.branches, after.branches]) if is_union else b""
        if key and key in self._open_pairs:
            self._cuts += 1
            return
        self._open_pairs.add(key)
        start = len(ledger.changes)
        self._compare_assertions(place, *restored)
        self._open_pairs.discard(key)
        if ledger.is_input and after.is_untyped and before.branches and not before.is_untyped:
            self._report_lost_type(place, start)

    def _report_lost_type(self, place: WalkPosition, start: int) -> None:
        """Mark the widening that was found at this place since `start` as the loss of a type."""
        if place.old_path[-1:] == (EACH_VALUE,):
            return
        changes = self._ledger.changes
        for index in reversed(range(start, len(changes))):
            if changes[index].effect is ChangeKind.RELAXED and changes[index].path == place.old_path:
                changes[index] = replace(changes[index], effect=ChangeKind.TYPE_LOST)
                return

    def _compare_assertions(self, place: WalkPosition, old: SchemaNode, new: SchemaNode) -> None:
        ledger = self._ledger
        before, after = ledger.old.shape(old), ledger.new.shape(new)
        shapes = (
            # A field of a result that one new variant has is not lost to its readers.
            split_by_tag(ledger.old, before, ledger.new, after, lossless=not ledger.is_input),
            split_by_tag(ledger.new, after, ledger.old, before),
        )
        start, cuts = len(ledger.changes), self._cuts
        sent, received = (shape.branches for shape in ledger.roles(*shapes))
        pairs = pair_branches(ledger, sent, received)
        self._compare_pairs(place, pairs, in_union=min(len(sent), len(received)) > 1)
        rests = ledger.roles(
            remove_paired_types(sent, [(pair.type_name, pair.sender) for pair in pairs]),
            remove_paired_types(received, [(pair.type_name, pair.receiver) for pair in pairs]),
        )
        compare_leaves(ledger, place, (old, new), shapes, rests)
        if _needs_last_word(ledger, shapes, pairs, ledger.changes[start:]):
            self._arbitrate(place, old, new, start, was_cut=self._cuts > cuts)

    def _compare_pairs(self, place: WalkPosition, pairs: list[BranchPair], *, in_union: bool) -> None:
        """A change that only some variants of a union have is marked with their labels."""
        changes = self._ledger.changes
        start = len(changes)
        variants = [pair for pair in pairs if pair.type_name == "object"]
        holders: dict[tuple[object, ...], dict[str, None]] = {}
        for pair in pairs:
            first = len(changes)
            self._compare_pair(place, pair, in_union=in_union)
            if len(variants) > 1 and pair.type_name == "object":
                for change in changes[first:]:
                    label = label_variant(self._ledger.sender, pair.sender)
                    holders.setdefault(_identity(change), {})[label] = None
        for index in range(start, len(changes) if holders else start):
            labels = list(holders.get(_identity(changes[index]), ()))
            if 0 < len(labels) < len(variants) and not changes[index].scope:
                changes[index] = replace(changes[index], scope=f"variant {join_names(labels, 2)}")

    def _compare_pair(self, place: WalkPosition, pair: BranchPair, *, in_union: bool) -> None:
        ledger = self._ledger
        old, new = ledger.roles(pair.sender, pair.receiver)
        if in_union:
            compare_notes(ledger, place, old.get(NOTES, {}), new.get(NOTES, {}))
        key = b""
        if ledger.old.definitions or ledger.new.definitions:
            key = encode_json(
                [pair.type_name, *(without(branch, NOTES, ARGUMENTS, "type") for branch in (old, new))]
            )
            self._visits[key] += 1
            if key in self._open_pairs or self._visits[key] > _MAX_VISITS:
                self._cuts += 1
                return
        self._open_pairs.add(key)
        if pair.type_name == "object":
            elsewhere = ledger.roles(pair.sent_elsewhere, pair.received_elsewhere)
            ObjectPair(ledger, place, old, new, self._walk).compare(self._match, elsewhere)
        else:
            old, new = _with_length_limit(old), _with_length_limit(new)
            self._compare_items(place, old, new)
        remaining = old, new
        if pair.type_name == "object" and not IN_PLACE.isdisjoint(new):
            remaining = self._compare_cases(place, old, new)
        old_conditions, new_conditions = (
            {k: v for k, v in b.items() if k in _CONDITIONS[pair.type_name]} for b in remaining
        )
        compare_conditions(ledger, place, pair.type_name, (old, new), (old_conditions, new_conditions))
        self._open_pairs.discard(key)

    def _compare_cases(
        self, place: WalkPosition, old: SchemaNode, new: SchemaNode
    ) -> tuple[SchemaNode, SchemaNode]:
        """Gives the branches without the cases that it has compared."""
        changes = self._ledger.changes
        cases, old, new = extract_shared_cases(self._ledger.old, old, self._ledger.new, new)
        for case in cases:
            start = len(changes)
            self._walk(place, case.old, case.new)
            changes[start:] = [
                replace(change, scope=change.scope or case.label) for change in changes[start:]
            ]
        return old, new

    def _compare_items(self, place: WalkPosition, old: SchemaNode, new: SchemaNode) -> None:
        prefixes = [branch.get("prefixItems", []) for branch in (old, new)]
        positions = max(map(len, prefixes))
        longest = min(branch.get("maxItems", positions + 1) for branch in (old, new))
        for index in range(min(positions + 1, longest)):
            before, after = (
                prefix[index] if index < len(prefix) else branch.get("items", ANYTHING)
                for prefix, branch in zip(prefixes, (old, new), strict=True)
            )
            self._walk(place.into(old, new, index if positions else EACH_ITEM), before, after)

    def _arbitrate(
        self, place: WalkPosition, old: SchemaNode, new: SchemaNode, start: int, *, was_cut: bool
    ) -> None:
        """Lets the engine confirm, or complete, what the walk has found since `start`."""
        ledger = self._ledger
        found = ledger.changes[start:]
        effects = {change.effect for change in found}
        if are_equivalent(ledger.old, old, ledger.new, new):
            ledger.changes[start:] = [change for change in found if change.effect in _ABOUT_NOTES]
            return
        verdict = ledger.forward(place, *ledger.roles(old, new))
        detail = "; ".join(describe_keyword_changes(*(_combinators(node) for node in (old, new))))
        if verdict.holds and effects & _DOUBTS and ledger.only_tolerates(place, *ledger.roles(old, new)):
            ledger.changes[start:] = map(_doubted, found)
        elif verdict.holds:
            ledger.changes[start:] = [change for change in found if change.effect not in _DOUBTS]
            if effects <= _DOUBTS | _ABOUT_NOTES and ledger.backward(*ledger.roles(old, new)).holds is False:
                ledger.add_relaxation(place, detail, old, new)
        elif verdict.holds is None and effects & REFUSALS:
            ledger.changes[start:] = map(_doubted, found)
        # An added output field is compatible even where the old object was closed, which the engine cannot know.
        elif not effects & _EXPLAINS_A_REFUSAL and (ledger.is_input or ChangeKind.ADDED not in effects):
            ledger.add_refusal(place, verdict, detail, old, new)
            if was_cut:
                # Perhaps only the echo of a change that is reported where the recursion began.
                self._echoes.append(ledger.changes.pop())


def _doubted(change: SchemaChange) -> SchemaChange:
    return (
        replace(change, effect=ChangeKind.UNDECIDED)
        if change.effect in REFUSALS and not change.witness
        else change
    )


def _identity(change: SchemaChange) -> tuple[object, ...]:
    return change.effect, change.path, change.detail or encode_json([change.old, change.new])


def _needs_last_word(
    ledger: ChangeCollector,
    shapes: tuple[SchemaShape, SchemaShape],
    pairs: list[BranchPair],
    found: list[SchemaChange],
) -> bool:
    if not (shapes[0].exact and shapes[1].exact) or any(map(_escapes_the_walk, pairs)):
        return True
    if not pairs or not any(change.effect in _DOUBTS for change in found):
        return False
    # Another variant may take what one refuses, and a condition may rule it out.
    received = ledger.roles(*shapes)[1].branches
    has_choices = sum(not {"object", "array"}.isdisjoint(types_of(branch)) for branch in received) > 1
    return has_choices or any(not _CONDITIONS[pair.type_name].isdisjoint(pair.sender) for pair in pairs)


def _escapes_the_walk(pair: BranchPair) -> bool:
    """Is there a property whose two schemas the walk did not set side by side?"""
    sent, received = (set(branch.get("properties", ())) for branch in (pair.sender, pair.receiver))
    patterns = [set(branch.get("patternProperties", ())) for branch in (pair.sender, pair.receiver)]
    if patterns[0] != patterns[1] or (patterns[0] and sent != received):
        return True
    return bool((sent - received) & pair.received_elsewhere or (received - sent) & pair.sent_elsewhere)


def _combinators(node: SchemaNode) -> SchemaNode:
    return {keyword: value for keyword, value in node.items() if keyword in _NOT_COMPOSITIONAL}


def _with_length_limit(branch: SchemaNode) -> SchemaNode:
    """`items: false` is `maxItems` by another name."""
    if strip_notes(branch.get("items", ANYTHING)) != NOTHING:
        return branch
    length = len(branch.get("prefixItems", ()))
    return {**without(branch, "items"), "maxItems": min(length, branch.get("maxItems", length))}


def _changed_definitions(old: SchemaDocument, new: SchemaDocument) -> set[str]:
    """The definitions that differ, or that refer to one that does."""
    users: dict[str, list[str]] = {}
    waiting = []
    for name, node in old.definitions.items():
        encoded = encode_json(node)
        for target in list_references(encoded):
            users.setdefault(target, []).append(name)
        if encoded != encode_json(new.definitions.get(name)):
            waiting.append(name)
    changed: set[str] = set()
    while waiting:
        name = waiting.pop()
        if name not in changed:
            changed.add(name)
            waiting += users.get(name, ())
    return changed
