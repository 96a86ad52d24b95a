"""Pairs each field of an old schema with the field of the new one that takes its value."""

from collections.abc import Callable, Container

from mcpver.diff.conversions.field_guesses import (
    MAX_DEPTH,
    MAX_FIELDS,
    find_main_member,
    guess_field_successors,
    is_in_use,
)
from mcpver.diff.conversions.schema_field import SchemaField
from mcpver.diff.conversions.suggestion import FieldPair
from mcpver.support.field_path import FieldPath


class FieldPairing:
    """Pairs fields by their declared moves, then by name, and then by what else they share."""

    def __init__(
        self,
        find_destination: Callable[[FieldPath], FieldPath],
        fixed_paths: Container[FieldPath] = (),
        operations: list[str] | None = None,
    ) -> None:
        """No old value goes to `fixed_paths`. `operations` are the values that the fixed arguments have."""
        self._find_destination = find_destination
        self._fixed_paths = fixed_paths
        self._operations = operations or []
        self._budget = MAX_FIELDS
        self.pairs: list[FieldPair] = []
        # The old fields that have no successor.
        self.removed: list[SchemaField] = []
        # The new fields that have no predecessor, in objects that have one.
        self.added: list[FieldPair] = []

    def pair_members(self, old: SchemaField, new: SchemaField) -> None:
        """Pairs everything inside two objects. A value can move anywhere in them, except into or out of a list."""
        first_pair = len(self.pairs)
        holders = [FieldPair(old, new)]
        removed: list[SchemaField] = []
        for holder in holders:
            kept, missing = self._pair_by_destination(holder)
            removed += missing
            holders += [pair for pair in kept if pair.old.members and pair.new.members]
        main_pairs = self._pair_main_members(self.pairs[first_pair:])
        removed += [field for pair in main_pairs for field in _list_siblings(pair.old)]
        reached = {pair.new.path for pair in self.pairs[first_pair:]}
        added = [
            FieldPair(holder.old.find((*holder.old.path, name)), member)
            for holder in holders
            for name, member in holder.new.members.items()
            if member.path not in reached and member.path not in self._fixed_paths
        ]
        for pair in added:
            pair.new.narrow_text_to(self._operations)
        guessed = guess_field_successors(removed, added, reached)
        self.pairs += guessed + [_doubt_unless_siblings_move(pair, guessed) for pair in main_pairs]
        self.removed += [field for field in removed if not is_in_use(field, [p.old for p in guessed])]
        self.added += [pair for pair in added if not is_in_use(pair.new, [p.new for p in guessed], reached)]
        for pair in self.pairs[first_pair:]:
            self._pair_contents(pair)

    def _pair_by_destination(self, holder: FieldPair) -> tuple[list[FieldPair], list[SchemaField]]:
        """Gives the pairs for the members that are still there, and the members that are not."""
        kept, missing = [], []
        if len(holder.old.path) >= MAX_DEPTH or self._budget < 0:
            return [], []
        for name, member in holder.old.members.items():
            self._budget -= 1
            destination = self._find_destination(member.path)
            if destination == (*self._find_destination(holder.old.path), name):
                # It stays in its object, even if that object's own move is only a guess.
                destination = (*holder.new.path, name)
            successor = holder.new.find(destination)
            if successor.types:
                successor.narrow_text_to(self._operations)
                kept.append(FieldPair(member, successor, doubt=holder.doubt))
            else:
                missing.append(member)
        self.pairs += kept
        return kept, missing

    def _pair_main_members(self, kept: list[FieldPair]) -> list[FieldPair]:
        """Pairs the main member of each object with the plain value that is left of it, unless that is declared."""
        return [
            FieldPair(main, pair.new, is_moved=True, doubt=pair.doubt)
            for pair in kept
            if (main := find_main_member(pair.old, pair.new))
            and self._find_destination(main.path) == (*pair.new.path, main.name)
        ]

    def _pair_contents(self, pair: FieldPair) -> None:
        """Goes on into the items of two lists, and into an object that was guessed to have moved."""
        if pair.doubt:
            return
        if pair.is_moved and pair.old.members and pair.new.members:
            self.pair_members(pair.old, pair.new)
        elif pair.old.items.types and pair.new.items.types:
            self.pairs.append(FieldPair(pair.old.items, pair.new.items))
            self.pair_members(pair.old.items, pair.new.items)


def _list_siblings(field: SchemaField) -> list[SchemaField]:
    return [member for member in field.find(field.path[:-1]).members.values() if member.path != field.path]


def _doubt_unless_siblings_move(main: FieldPair, guessed: list[FieldPair]) -> FieldPair:
    """A member can take the place of its object only in a call whose other members have left it."""
    moved = {pair.old.path for pair in guessed if not pair.doubt}
    for sibling in _list_siblings(main.old):
        if sibling.path not in moved:
            return main._replace(doubt=f"nothing says what became of {sibling.place}")
    return main
