"""Whether a field is gone, or only absent from today's data."""

from mcpver.replay.field_kinds import word_stems, words_of
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.support.json_value import Json

# These end with the last page.
_OF_PAGING = frozenset({"next", "cursor", "continuation", "prev", "previous"})
_GONE = "result-field-gone"
_BY_CHANCE = 0.02
_MANY = 20


class _Side:
    def __init__(self) -> None:
        self.present = self.filled = 0

    def count(self, values: list[Json], pair: ResultPair) -> int:
        """Gives how many are not null."""
        filled = len(values) - values.count(None)
        # A repeated call shows that a thing exists, but not how common it is.
        self.present += len(values) if not (pair.is_repeat and self.present) else 0
        self.filled += filled if not (pair.is_repeat and self.filled) else 0
        return filled


class PresenceObserver:
    def __init__(self, name: str) -> None:
        self._is_for_paging = not _OF_PAGING.isdisjoint(words_of(name))
        self.old, self.new = _Side(), _Side()
        self._lost, self._dropped = CallEvidence(), CallEvidence()
        # It went although nothing else in the result changed.
        self._was_lost_alone = self._was_dropped_alone = False
        # It went although no status changed.
        self._was_lost_in_place = False
        self._stems = word_stems(name)

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair, holders: tuple[int, int]) -> None:
        """`holders` is how many objects there are on each side that could have it."""
        filled = self.old.count(old, pair), self.new.count(new, pair)
        if not holders[1]:
            return
        has_gone = (old and not new) or (filled[0] and not filled[1])
        is_rarer = len(old) == holders[0] > 0 and len(new) < holders[1]
        if not (has_gone or is_rarer):
            return
        is_affected = pair.is_affected and (
            pair.has_changed_status or any(stem in pair.written for stem in self._stems)
        )
        if has_gone:
            self._lost.add_pair(pair, old, new, is_affected=is_affected)
            self._was_lost_alone = self._was_lost_alone or pair.has_same_data
            self._was_lost_in_place = self._was_lost_in_place or not pair.has_changed_status
        if is_rarer:
            self._dropped.add_pair(pair, old, new, is_affected=is_affected)
            self._was_dropped_alone = self._was_dropped_alone or pair.has_same_data

    def conclude(self, holders: tuple[int, int]) -> DraftFinding | None:
        old, new = self.old, self.new
        is_nulled = bool(old.filled and new.present and not new.filled)
        if self._lost.calls and (is_nulled or not new.present):
            had = old.filled if is_nulled else old.present
            is_usual = had >= holders[0] and (had > 2 or (self._was_lost_in_place and not is_nulled))
            is_unlikely = had < holders[0] and (1 - had / holders[0]) ** holders[1] < _BY_CHANCE
            # One value that became null is an edit to one record.
            is_alone = self._was_lost_alone and (had > 1 or not is_nulled)
            if is_alone or (not self._is_for_paging and (is_usual or is_unlikely)):
                basis = f"objects with it: {min(had, holders[0]):,} of {holders[0]:,} then, 0 of {holders[1]:,} now"
                return DraftFinding(
                    _GONE, "is now always null" if is_nulled else "is gone", self._lost, basis=basis
                )
            return None
        is_sure = self._was_dropped_alone or (old.present >= _MANY and not self._is_for_paging)
        if self._dropped.calls and old.present >= holders[0] and is_sure:
            return DraftFinding(
                _GONE, "was always there, and is now missing from some results", self._dropped
            )
        return None
