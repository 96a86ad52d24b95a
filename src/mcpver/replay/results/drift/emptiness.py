"""A list, or a whole result, that had something in it, and is now empty every time."""

from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.replay.results.outcome import says_nothing_found
from mcpver.support.json_value import Json


class EmptinessObserver:
    def __init__(self, *, is_of_texts: bool) -> None:
        self._is_of_texts = is_of_texts
        self._seen = CallEvidence()
        self._distinct = 0
        self._is_ever_filled = False

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        if self._is_filled(new):
            self._is_ever_filled = True
        elif self._is_filled(old):
            # What skipped writes would have made may be all that there was.
            is_affected = len(old) <= pair.skipped_writes and (pair.is_affected or pair.doubt_about(old))
            self._seen.add_pair(pair, old, new, is_affected=bool(is_affected))
            self._distinct += not pair.is_repeat

    def conclude(self) -> DraftFinding | None:
        # One query may well have run dry.
        if self._is_ever_filled or self._distinct < 2:
            return None
        return DraftFinding("result-emptied", "is now empty in every call", self._seen)

    def _is_filled(self, items: list[Json]) -> bool:
        return any(
            not (self._is_of_texts and isinstance(item, str) and says_nothing_found(item)) for item in items
        )
