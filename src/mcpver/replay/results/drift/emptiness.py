"""Finds a list, or a whole result, that had something in it and is now empty every time."""

from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.replay.results.outcome import says_nothing_found
from mcpver.support.json_value import Json


class EmptinessObserver:
    """Watches whether one list still has items. In a list of texts, "No results" is no item."""

    def __init__(self, *, is_of_texts: bool) -> None:
        self._is_of_texts = is_of_texts
        self._evidence = CallEvidence()
        self._distinct_calls = 0
        self._is_ever_filled = False

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        """Takes in the list of one call."""
        if self._is_filled(new):
            self._is_ever_filled = True
        elif self._is_filled(old):
            # What skipped writes would have made may be all that there was.
            is_affected = len(old) <= pair.skipped_writes and (
                pair.is_affected or bool(pair.doubt_about(old))
            )
            self._evidence.add_pair(pair, old, new, is_affected=is_affected)
            if not pair.is_repeat:
                self._distinct_calls += 1

    def conclude(self) -> DraftFinding | None:
        """Returns a finding if several different calls became empty, and none has items."""
        # One query may simply have no matches any more.
        if self._is_ever_filled or self._distinct_calls < 2:
            return None
        return DraftFinding("result-emptied", "is now empty in every call", self._evidence)

    def _is_filled(self, items: list[Json]) -> bool:
        return any(
            not (self._is_of_texts and isinstance(item, str) and says_nothing_found(item)) for item in items
        )
