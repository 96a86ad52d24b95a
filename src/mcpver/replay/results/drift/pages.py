"""A list that is now cut off at another length."""

from collections import Counter

from mcpver.replay.field_kinds import words_of
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.replay.results.outcome import are_alike
from mcpver.support.json_value import Json

_OF_MORE = frozenset({"next", "more", "cursor", "continuation", "truncated"})
_MOST_SIZES = 20


class PageSizeObserver:
    """Calls that ask for different sizes are judged apart."""

    def __init__(self, *, is_a_listing: bool) -> None:
        self._is_a_listing = is_a_listing
        self._by_size: dict[tuple[int, ...], _Lengths] = {}

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        if pair.sizes not in self._by_size and len(self._by_size) < _MOST_SIZES:
            self._by_size[pair.sizes] = _Lengths(pair.sizes)
        self._is_a_listing = self._is_a_listing or (len(old) > 1 and isinstance(old[0], dict))
        if lengths := self._by_size.get(pair.sizes):
            lengths.observe(old, new, pair)

    def conclude(self) -> DraftFinding | None:
        groups = [self._by_size[sizes] for sizes in sorted(self._by_size)]
        return next(filter(None, (group.conclude(self._is_a_listing) for group in groups)), None)


class _Lengths:
    def __init__(self, sizes: tuple[int, ...]) -> None:
        self._sizes = sizes
        self.pairs: Counter[tuple[int, int]] = Counter()
        self.longest = (0, 0)
        self.skipped_writes = 0
        self.evidence = CallEvidence()
        # The lengths of a shorter list that said there is more, and of one that was the start of the longer.
        self._with_more: set[int] = set()
        self._as_start: set[int] = set()

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        lengths = (len(old), len(new))
        self.pairs[lengths] += not pair.is_repeat or not self.pairs[lengths]
        self.longest = (max(self.longest[0], len(old)), max(self.longest[1], len(new)))
        if len(old) != len(new):
            shorter = min(lengths)
            self.evidence.add_pair(pair, len(old), len(new))
            self.skipped_writes = pair.skipped_writes
            if _says_more(pair.old if len(old) < len(new) else pair.new, shorter):
                self._with_more.add(shorter)
            if are_alike(old[:shorter], new[:shorter]):
                self._as_start.add(shorter)

    def conclude(self, is_a_listing: bool) -> DraftFinding | None:
        before, after = self.longest
        shorter, longer = sorted(self.longest)
        if not shorter or shorter == longer:
            return None
        # The calls in which the shorter side stopped at its longest, and the other went on.
        cut = sum(count for lengths, count in self.pairs.items() if min(lengths) == shorter < max(lengths))
        is_a_gap = longer - shorter > max(1, self.skipped_writes)
        if after < before:
            is_a_cap = (cut > 1 and (is_a_gap or not self.skipped_writes)) or (
                is_a_gap and (_is_round(after) or after in self._as_start)
            )
        else:
            # A list also grows by itself, up to what the caller asked for.
            is_a_leap = (after >= 1.5 * before or cut > 2) and after not in self._sizes and is_a_gap
            is_a_cap = is_a_leap and (
                cut > 1 or (_is_round(before) and (_is_round(after) or before in self._as_start))
            )
        if not cut or not (shorter in self._with_more or (is_a_listing and is_a_cap)):
            return None
        asked = " for the same requested size" * bool(self._sizes)
        basis = "the shorter list says that there is more" * (shorter in self._with_more)
        return DraftFinding(
            "page-size-changed",
            f"page size changed from {before} to {after}{asked}",
            self.evidence,
            basis=basis,
        )


def _is_round(length: int) -> bool:
    return length % 5 == 0 or length in (8, 12, 16, 24, 32, 64, 128, 256)


def _says_more(value: Json, length: int, depth: int = 4) -> bool:
    if isinstance(value, list):
        return len(value) == 1 and _says_more(value[0], length, depth)
    for key, member in value.items() if isinstance(value, dict) and depth else ():
        words = words_of(key)
        if isinstance(member, dict | list):
            is_sign = _says_more(member, length, depth - 1)
        elif words[:1] == ("total",) and words[1:] in ((), ("count",), ("result",), ("item",)):
            is_sign = isinstance(member, int) and member > length
        else:
            is_sign = bool(member) and not _OF_MORE.isdisjoint(words)
        if is_sign:
            return True
    return False
