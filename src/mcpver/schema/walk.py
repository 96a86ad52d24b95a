"""Walks two schemas side by side, to say where they differ. The engine judges each leaf.

Containment is compositional: if each property and each leaf is contained, so is the whole. Where that
argument fails (overlapping `oneOf`, `unevaluated*`, `patternProperties`) or may overstate (a value that
moved to another variant), the engine has the last word on the whole node.
"""

from collections import Counter

from mcpver.model.finding import Side
from mcpver.model.json_value import encode
from mcpver.schema.change import EACH_ITEM, REFUSALS, Change, Effect
from mcpver.schema.describe import describe
from mcpver.schema.document import Document, references_in
from mcpver.schema.keywords import ANYTHING, ARGUMENTS, BY_TYPE, IN_PLACE, NOTES, NOTHING, Node, bare, without
from mcpver.schema.leaves import compare_conditions, compare_leaves, restore_safe_bounds
from mcpver.schema.ledger import Ledger, MatchProperties
from mcpver.schema.normalise import MAX_DEPTH
from mcpver.schema.notes import compare_notes
from mcpver.schema.objects import ObjectPair
from mcpver.schema.pairing import Pair, pair_up, remainder, stand_ins
from mcpver.schema.reading import is_free_form
from mcpver.schema.shape import Shape
from mcpver.schema.witness import Place

# A shared definition is reported at each place that uses it, but those can be exponentially many.
_MAX_VISITS = 32
_WALKED = {"additionalProperties", "items", "patternProperties", "prefixItems", "properties", "required"}
_CONDITIONS = {name: (BY_TYPE[name] | IN_PLACE) - _WALKED for name in ("object", "array")}
_EXPLAINS_A_REFUSAL = REFUSALS | {
    Effect.CLOSED,
    Effect.NULL_DROPPED,
    Effect.REMOVED,
    Effect.RENAMED,
    Effect.REQUIRED_WITH_DEFAULT,
    Effect.UNDECIDED,
}


def changes_between(old: Document, new: Document, side: Side, match: MatchProperties) -> list[Change]:
    return _Walker(Ledger(old, new, side), match).run()


class _Walker:
    def __init__(self, ledger: Ledger, match: MatchProperties) -> None:
        self._ledger = ledger
        self._match = match
        self._changed_definitions = _changed_definitions(ledger.old, ledger.new)
        self._open_pairs: set[bytes] = set()
        self._visits: Counter[bytes] = Counter()
        self._cuts = 0
        self._echoes: list[Change] = []

    def run(self) -> list[Change]:
        ledger = self._ledger
        old, new = ledger.old.root, ledger.new.root
        if ledger.is_input:
            old, new = ({**root, "type": ["object"], ARGUMENTS: True} for root in (old, new))
        self._walk(Place(), old, new)
        changes = ledger.changes
        # A refusal with no witness may lie where no value can reach, as in the items of an empty array.
        unproven = any(change.effect in REFUSALS and change.witness is None for change in changes)
        if unproven and ledger.forward(Place(), *ledger.roles(old, new)).holds:
            changes = [change for change in changes if change.effect not in REFUSALS]
        if not any(change.effect in _EXPLAINS_A_REFUSAL for change in changes):
            changes += self._echoes[:1]
        unique: dict[tuple[object, ...], Change] = {}
        for change in changes:
            key = (change.effect, change.path, change.detail or encode([change.old, change.new]))
            if key not in unique or (change.witness and not unique[key].witness):
                unique[key] = change
        return list(unique.values())

    def _walk(self, place: Place, old: Node, new: Node) -> None:
        ledger = self._ledger
        encoded = encode(old)
        if encoded == encode(new) and not (
            self._changed_definitions and self._changed_definitions.intersection(references_in(encoded))
        ):
            return
        if len(place.old_path) > MAX_DEPTH:
            detail = f"it changed more than {MAX_DEPTH} levels deep"
            ledger.add(
                Effect.UNDECIDED, place, detail, ledger.old.standalone(old), ledger.new.standalone(new)
            )
            return
        before, after = ledger.old.shape(old), ledger.new.shape(new)
        compare_notes(ledger, place, before.notes, after.notes)
        old, new = restore_safe_bounds(old, before, after), restore_safe_bounds(new, after, before)
        shapes = ledger.old.shape(old), ledger.new.shape(new)

        start, cuts = len(ledger.changes), self._cuts
        sent, received = (shape.branches for shape in ledger.roles(*shapes))
        pairs = [
            pair for pair in pair_up(ledger.sender, ledger.receiver, sent, received) if self._has_parts(pair)
        ]
        for pair in pairs:
            self._compare_pair(place, pair, sent, received)
        rests = ledger.roles(
            remainder(sent, [(pair.type_name, pair.sender) for pair in pairs]),
            remainder(received, [(pair.type_name, pair.receiver) for pair in pairs]),
        )
        compare_leaves(ledger, place, (old, new), shapes, rests)
        self._arbitrate(place, old, new, shapes, pairs, start, was_cut=self._cuts > cuts)

    def _has_parts(self, pair: Pair) -> bool:
        """An input that turns from a free-form map into a record, or back, is one change, not one a property."""
        if pair.type_name == "array" or not self._ledger.is_input:
            return True
        was_free = is_free_form(self._ledger.old, pair.sender)
        is_free = is_free_form(self._ledger.new, pair.receiver)
        return was_free == is_free or (
            is_free
            and ("properties" in pair.receiver or pair.receiver.get("additionalProperties") == NOTHING)
        )

    def _compare_pair(self, place: Place, pair: Pair, sent: list[Node], received: list[Node]) -> None:
        ledger = self._ledger
        old, new = ledger.roles(pair.sender, pair.receiver)
        if min(len(sent), len(received)) > 1:
            compare_notes(ledger, place, old.get(NOTES, {}), new.get(NOTES, {}))
        key = b""
        if ledger.old.definitions or ledger.new.definitions:
            key = encode(
                [pair.type_name, *(without(branch, NOTES, ARGUMENTS, "type") for branch in (old, new))]
            )
            self._visits[key] += 1
            if key in self._open_pairs or self._visits[key] > _MAX_VISITS:
                self._cuts += 1
                return
        self._open_pairs.add(key)
        if pair.type_name == "object":
            elsewhere = ledger.roles(*stand_ins(ledger.sender, ledger.receiver, pair, sent, received))
            ObjectPair(ledger, place, old, new, self._walk).compare(self._match, elsewhere)
        else:
            old, new = _with_length_limit(old), _with_length_limit(new)
            self._compare_items(place, old, new)
        old_conditions, new_conditions = (
            {k: v for k, v in b.items() if k in _CONDITIONS[pair.type_name]} for b in (old, new)
        )
        compare_conditions(ledger, place, pair.type_name, (old, new), (old_conditions, new_conditions))
        self._open_pairs.discard(key)

    def _compare_items(self, place: Place, old: Node, new: Node) -> None:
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
        self,
        place: Place,
        old: Node,
        new: Node,
        shapes: tuple[Shape, Shape],
        pairs: list[Pair],
        start: int,
        *,
        was_cut: bool,
    ) -> None:
        """Lets the engine confirm, or complete, what the walk found under a node that is not plain."""
        ledger = self._ledger
        found = ledger.changes[start:]
        effects = {change.effect for change in found}
        sender, receiver = ledger.roles(*shapes)
        branches = [branch for pair in pairs for branch in pair[1:]]
        inexact = not (sender.exact and receiver.exact) or any(
            "patternProperties" in branch for branch in branches
        )
        has_choices = (
            len(pairs) > 1
            or len(receiver.branches) > len(sender.branches)
            or sum("object" in b.get("type", ["object"]) or "array" in b["type"] for b in receiver.branches)
            > 1
        )
        has_conditions = any(not _CONDITIONS[pair.type_name].isdisjoint(pair.sender) for pair in pairs)
        may_overstate = (
            effects & (REFUSALS | {Effect.UNDECIDED}) and pairs and (has_choices or has_conditions)
        )
        if not (inexact or may_overstate or (pairs and has_choices and _drops_names(pairs))):
            return
        if encode(ledger.old.standalone(old)) == encode(ledger.new.standalone(new)):
            return
        verdict = ledger.forward(place, *ledger.roles(old, new))
        detail = describe(shapes[0].branches, shapes[1].branches) if not pairs else ""
        if verdict.holds:
            ledger.changes[start:] = [
                c for c in found if c.effect not in REFUSALS and c.effect is not Effect.UNDECIDED
            ]
            kept = {change.effect for change in ledger.changes[start:]}
            if (
                not kept & {Effect.RELAXED, Effect.ADDED, Effect.REMOVED}
                and ledger.backward(*ledger.roles(old, new)).holds is False
            ):
                ledger.add_relaxation(place, detail, old, new)
        elif not effects & _EXPLAINS_A_REFUSAL and (ledger.is_input or Effect.ADDED not in effects):
            ledger.add_refusal(place, verdict, detail, old, new)
            if was_cut:
                # Perhaps only the echo of a change that is reported where the recursion began.
                self._echoes.append(ledger.changes.pop())


def _drops_names(pairs: list[Pair]) -> bool:
    """Does a sender's variant have properties that only other variants of the receiver declare?"""
    return any(
        not {*pair.sender.get("properties", ())} <= {*pair.receiver.get("properties", ())} for pair in pairs
    )


def _with_length_limit(branch: Node) -> Node:
    """`items: false` is `maxItems` by another name."""
    if bare(branch.get("items", ANYTHING)) != NOTHING:
        return branch
    length = len(branch.get("prefixItems", ()))
    return {**without(branch, "items"), "maxItems": min(length, branch.get("maxItems", length))}


def _changed_definitions(old: Document, new: Document) -> set[str]:
    """The definitions that differ, or that refer to one that does."""
    users: dict[str, list[str]] = {}
    waiting = []
    for name, node in old.definitions.items():
        encoded = encode(node)
        for target in references_in(encoded):
            users.setdefault(target, []).append(name)
        if encoded != encode(new.definitions.get(name)):
            waiting.append(name)
    changed: set[str] = set()
    while waiting:
        name = waiting.pop()
        if name not in changed:
            changed.add(name)
            waiting += users.get(name, ())
    return changed
