"""Decides whether a field was removed, or is only absent from today's data."""

from typing import NamedTuple

from mcpver.replay.field_kinds import word_stems, words_of
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.support.json_value import Json

# Such fields are absent from the last page.
_PAGING_WORDS = frozenset({"next", "cursor", "continuation", "prev", "previous"})
_RULE = "result-field-gone"
# An absence is a finding if chance would explain it less often than this.
_BY_CHANCE = 0.02
_MANY = 20


class ObjectCounts(NamedTuple):
    """How many objects on each side could have a field."""

    old: int
    new: int


class _ValueCounts:
    """How often a field was there on one side, and how often it was not null."""

    def __init__(self) -> None:
        self.present = self.filled = 0

    def count(self, values: list[Json], pair: ResultPair) -> int:
        """Counts the values of one call, and returns how many are not null."""
        filled = len(values) - values.count(None)
        # A repeated call shows that a thing exists, but not how common it is.
        if not (pair.is_repeat and self.present):
            self.present += len(values)
        if not (pair.is_repeat and self.filled):
            self.filled += filled
        return filled


class PresenceObserver:
    """Watches how often one field is there, in the old results and in the new ones."""

    def __init__(self, name: str) -> None:
        self._is_for_paging = not _PAGING_WORDS.isdisjoint(words_of(name))
        self._stems = word_stems(name)
        self.old, self.new = _ValueCounts(), _ValueCounts()
        # The calls in which no object has it any more, and those in which every object had it and some do not.
        self._absent, self._rarer = CallEvidence(), CallEvidence()
        # A field that is missing although the data, or the status, is unchanged is stronger evidence.
        self._absent_with_same_data = self._absent_with_same_status = self._rarer_with_same_data = False

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair, objects: ObjectCounts) -> None:
        """Counts the field's values in one call."""
        old_filled, new_filled = self.old.count(old, pair), self.new.count(new, pair)
        if not objects.new:
            return
        is_absent = (bool(old) and not new) or (old_filled > 0 and new_filled == 0)
        is_rarer = len(old) == objects.old > 0 and len(new) < objects.new
        if not (is_absent or is_rarer):
            return
        is_affected = pair.is_affected and (
            pair.has_changed_status or any(stem in pair.written for stem in self._stems)
        )
        if is_absent:
            self._absent.add_pair(pair, old, new, is_affected=is_affected)
            self._absent_with_same_data = self._absent_with_same_data or pair.has_same_data
            self._absent_with_same_status = self._absent_with_same_status or not pair.has_changed_status
        if is_rarer:
            self._rarer.add_pair(pair, old, new, is_affected=is_affected)
            self._rarer_with_same_data = self._rarer_with_same_data or pair.has_same_data

    def conclude(self, objects: ObjectCounts) -> DraftFinding | None:
        """Returns a finding if the field is missing more often than other data would explain."""
        is_nulled = bool(self.old.filled and self.new.present and not self.new.filled)
        if self._absent.calls and (is_nulled or not self.new.present):
            return self._conclude_removed(objects, is_nulled=is_nulled)
        is_sure = self._rarer_with_same_data or (self.old.present >= _MANY and not self._is_for_paging)
        if self._rarer.calls and self.old.present >= objects.old and is_sure:
            return DraftFinding(_RULE, "was always there, and is now missing from some results", self._rarer)
        return None

    def _conclude_removed(self, objects: ObjectCounts, *, is_nulled: bool) -> DraftFinding | None:
        had = self.old.filled if is_nulled else self.old.present
        if had >= objects.old:
            was_expected = had > 2 or (self._absent_with_same_status and not is_nulled)
        else:
            was_expected = (1 - had / objects.old) ** objects.new < _BY_CHANCE
        # One value that became null is an edit to one record.
        is_the_only_change = self._absent_with_same_data and (had > 1 or not is_nulled)
        if not (is_the_only_change or (was_expected and not self._is_for_paging)):
            return None
        basis = (
            f"objects with it: {min(had, objects.old):,} of {objects.old:,} then, 0 of {objects.new:,} now"
        )
        return DraftFinding(
            _RULE, "is now always null" if is_nulled else "is gone", self._absent, basis=basis
        )
