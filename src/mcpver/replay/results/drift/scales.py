"""A number that is now in another unit."""

import math
from collections import Counter
from statistics import median

from mcpver.replay.field_kinds import names_a_time, names_an_id, words_of
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.support.json_value import Json

# One value that moves by exactly one of these has not done so by chance.
_TELLING = (100, 1000, 1024, 60, 3600, 10**4, 86_400, 10**6, 2**20, 10**9)
_CONVERSIONS = (10, 12, 24, 2.54, 2.20462, 1.60934, 3.28084, 28.3495, 453.592)
_OF_A_COUNT = frozenset({"count", "view", "hit", "index", "offset", "sequence", "seq", "counter"})
_OF_A_CLOCK = frozenset({"duration", "elapsed", "latency", "took", "uptime"})
_SAMPLE = 50
_TOLERANCE = 0.005
_MOST_RATIOS = 50


class ScaleObserver:
    def __init__(self, name: str) -> None:
        self._is_possible = not names_an_id(name)
        words = words_of(name)
        # These grow, or jump, by themselves.
        self._is_restless = names_a_time(name) or not (_OF_A_COUNT | _OF_A_CLOCK).isdisjoint(words)
        self._is_a_count = not _OF_A_COUNT.isdisjoint(words)
        # For each ratio, how many different pairs of values had it.
        self._ratios: Counter[float] = Counter()
        self._pairs: set[tuple[float, float]] = set()
        self._seen = CallEvidence()

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        if not self._is_possible:
            return
        # Sorted, the same records meet in whatever order they came.
        before, after = (sorted(side) if len(old) == len(new) else side for side in (old, new))
        if before != after and sorted(-value for value in old) == sorted(new):
            after = [-value for value in before]
        pairs = [
            (a, b) for a, b in zip(before[:_SAMPLE], after, strict=False) if 0 < abs(a) < 1e30 > abs(b) > 0
        ]
        if any(not 0.7 < b / a < 1.4 for a, b in pairs):
            self._seen.add_pair(pair, old, new)
        for fresh in set(pairs) - self._pairs if len(self._pairs) < 20 * _SAMPLE else ():
            self._pairs.add(fresh)
            ratio = _ratio(*fresh)
            self._ratios[ratio if ratio in self._ratios or len(self._ratios) < _MOST_RATIOS else 0] += 1

    def conclude(self) -> DraftFinding | None:
        if not self._seen.calls or not self._pairs:
            return None
        (ratio, count), total = self._ratios.most_common(1)[0], len(self._pairs)
        if ratio == -1 and count >= max(2, 0.8 * total):
            return DraftFinding("scale-changed", "values have the opposite sign", self._seen)
        factor = max(ratio, 1 / ratio) if ratio > 0 else 0
        needed = 1 if _is_one_of(factor, _TELLING) and not self._is_a_count else 2
        needed = needed if _is_one_of(factor, _TELLING + _CONVERSIONS) else 4
        if factor > 1.4 and count >= needed and count >= 0.8 * total:
            return self._cause(ratio, "", f"{count} of {total} pairs of values have that ratio")
        # Where the data is new too, only a jump that leaves the whole old range behind will do.
        before, after = ([abs(pair[side]) for pair in self._pairs] for side in (0, 1))
        ratio = median(after) / median(before)
        is_apart = min(after) > max(before) or max(after) < min(before)
        if (
            min(len(set(before)), len(set(after))) >= 5
            and is_apart
            and not (self._is_restless or 1 / 30 < ratio < 30)
        ):
            return self._cause(
                10 ** round(math.log10(ratio)), "about ", f"the ranges of {total} values lie apart"
            )
        return None

    def _cause(self, ratio: float, about: str, basis: str) -> DraftFinding:
        change = f"{ratio:,.6g} times larger" if ratio > 1 else f"{1 / ratio:,.6g} times smaller"
        return DraftFinding("scale-changed", f"values are {about}{change}", self._seen, basis=basis)


def _ratio(old: float, new: float) -> float:
    """Snapped to a known factor, where rounding explains the rest."""
    ratio = new / old
    for factor in _TELLING + _CONVERSIONS if not 0.7 < ratio < 1.4 else ():
        exact = old * factor if ratio > 1 else old / factor
        slack = 1 if ratio < 1 and isinstance(new, int) and abs(new) >= 10 else 0
        if abs(new - exact) <= max(_TOLERANCE * abs(exact), slack):
            return factor if ratio > 1 else 1 / factor
    return float(f"{ratio:.3g}")


def _is_one_of(factor: float, known: tuple[float, ...]) -> bool:
    return any(math.isclose(factor, other) for other in known)
