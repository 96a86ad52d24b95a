"""Finds a number that is now in another unit."""

import math
from collections import Counter
from statistics import median

from mcpver.replay.field_kinds import MEASUREMENT_WORDS, names_a_time, names_an_id, words_of
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.support.json_value import Json

# One value that moves by exactly one of these has not done so by chance.
_UNIT_FACTORS = (100, 1000, 1024, 60, 3600, 10**4, 86_400, 10**6, 2**20, 10**9)
_WEAKER_FACTORS = (10, 12, 24, 2.54, 2.20462, 1.60934, 3.28084, 28.3495, 453.592)
_COUNT_WORDS = frozenset({"count", "view", "hit", "index", "offset", "sequence", "seq", "counter"})
_MOST_PAIRS = 1_000
_SAMPLE = 50
_TOLERANCE = 0.005
_MOST_RATIOS = 50


class ScaleObserver:
    """Watches the ratio of the new values of one numeric field to the old ones."""

    def __init__(self, name: str) -> None:
        self._may_be_a_quantity = not names_an_id(name)
        words = words_of(name)
        # These grow, or jump, by themselves.
        self._varies_by_itself = names_a_time(name) or not (_COUNT_WORDS | MEASUREMENT_WORDS).isdisjoint(
            words
        )
        self._is_a_count = not _COUNT_WORDS.isdisjoint(words)
        # For each ratio, how many different pairs of values had it.
        self._ratios: Counter[float] = Counter()
        self._pairs: set[tuple[float, float]] = set()
        self._evidence = CallEvidence()

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        """Takes in the field's values in one call."""
        if not self._may_be_a_quantity:
            return
        pairs = _pair_values(old, new)
        if not all(_is_small_change(new_value / old_value) for old_value, new_value in pairs):
            self._evidence.add_pair(pair, old, new)
        if len(self._pairs) >= _MOST_PAIRS:
            return
        for added in set(pairs) - self._pairs:
            self._pairs.add(added)
            ratio = _find_ratio(*added)
            has_room = ratio in self._ratios or len(self._ratios) < _MOST_RATIOS
            self._ratios[ratio if has_room else 0] += 1

    def conclude(self) -> DraftFinding | None:
        """Returns a finding if most values changed by one factor, or all moved to another range."""
        if not self._evidence.calls or not self._pairs:
            return None
        return self._conclude_from_ratios() or self._conclude_from_ranges()

    def _conclude_from_ratios(self) -> DraftFinding | None:
        ratio, count = self._ratios.most_common(1)[0]
        total = len(self._pairs)
        if count < 0.8 * total:
            return None
        if ratio == -1 and count >= 2:
            return DraftFinding("scale-changed", "values have the opposite sign", self._evidence)
        factor = max(ratio, 1 / ratio) if ratio > 0 else 0
        if factor <= 1.4 or count < self._count_pairs_needed(factor):
            return None
        basis = f"{count} of {total} pairs of values have that ratio"
        return DraftFinding(
            "scale-changed", f"values are {_describe_ratio(ratio)}", self._evidence, basis=basis
        )

    def _count_pairs_needed(self, factor: float) -> int:
        if _is_one_of(factor, _UNIT_FACTORS) and not self._is_a_count:
            return 1
        return 2 if _is_one_of(factor, _UNIT_FACTORS + _WEAKER_FACTORS) else 4

    def _conclude_from_ranges(self) -> DraftFinding | None:
        """Where the data is new too, only a jump that leaves the whole old range behind is evidence."""
        old = [abs(value) for value, _ in self._pairs]
        new = [abs(value) for _, value in self._pairs]
        if self._varies_by_itself or min(len(set(old)), len(set(new))) < 5:
            return None
        ratio = median(new) / median(old)
        are_apart = min(new) > max(old) or max(new) < min(old)
        if not are_apart or 1 / 30 < ratio < 30:
            return None
        message = f"values are about {_describe_ratio(10 ** round(math.log10(ratio)))}"
        basis = f"the ranges of {len(self._pairs)} values lie apart"
        return DraftFinding("scale-changed", message, self._evidence, basis=basis)


def _pair_values(old: list[float], new: list[float]) -> list[tuple[float, float]]:
    """Pairs a sample of the old values with new ones, leaving out those that give no usable ratio."""
    if len(old) == len(new):
        # Sorted, the same records meet in whatever order they came.
        old, new = sorted(old), sorted(new)
        if old != new and sorted(-value for value in old) == new:
            new = [-value for value in old]
    pairs = zip(old[:_SAMPLE], new, strict=False)
    return [pair for pair in pairs if 0 < abs(pair[0]) < 1e30 and 0 < abs(pair[1]) < 1e30]


def _is_small_change(ratio: float) -> bool:
    return 0.7 < ratio < 1.4


def _describe_ratio(ratio: float) -> str:
    return f"{ratio:,.6g} times larger" if ratio > 1 else f"{1 / ratio:,.6g} times smaller"


def _find_ratio(old: float, new: float) -> float:
    """Returns new / old, as a known factor where rounding explains the difference."""
    ratio = new / old
    if not _is_small_change(ratio):
        # A whole number that was divided may have been rounded by up to one.
        slack = 1 if ratio < 1 and isinstance(new, int) and abs(new) >= 10 else 0
        for factor in _UNIT_FACTORS + _WEAKER_FACTORS:
            exact = old * factor if ratio > 1 else old / factor
            if abs(new - exact) <= max(_TOLERANCE * abs(exact), slack):
                return factor if ratio > 1 else 1 / factor
    return float(f"{ratio:.3g}")


def _is_one_of(factor: float, known: tuple[float, ...]) -> bool:
    return any(math.isclose(factor, other) for other in known)
