"""Finds a list that is now cut off at another length."""

from collections import Counter

from mcpver.replay.field_kinds import words_of
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.replay.results.outcome import are_alike
from mcpver.support.json_value import Json

_MORE_PAGES_WORDS = frozenset({"next", "more", "cursor", "continuation", "truncated"})
_MOST_SIZES = 20


class PageSizeObserver:
    """Watches the length of one list. Calls that ask for different sizes are judged apart."""

    def __init__(self, *, is_a_listing: bool) -> None:
        self._is_a_listing = is_a_listing
        self._by_size: dict[tuple[int, ...], _Lengths] = {}

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        """Takes in the list of one call."""
        if pair.sizes not in self._by_size and len(self._by_size) < _MOST_SIZES:
            self._by_size[pair.sizes] = _Lengths(pair.sizes)
        self._is_a_listing = self._is_a_listing or (len(old) > 1 and isinstance(old[0], dict))
        if lengths := self._by_size.get(pair.sizes):
            lengths.observe(old, new, pair)

    def conclude(self) -> DraftFinding | None:
        """Returns a finding if the longest list looks like a limit, and that limit has changed."""
        groups = [self._by_size[sizes] for sizes in sorted(self._by_size)]
        return next(filter(None, (group.conclude(self._is_a_listing) for group in groups)), None)


class _Lengths:
    """The lengths of a list in the calls that asked for the same sizes."""

    def __init__(self, requested_sizes: tuple[int, ...]) -> None:
        self._requested_sizes = requested_sizes
        self._calls_by_lengths: Counter[tuple[int, int]] = Counter()
        self._old_longest = self._new_longest = 0
        self._skipped_writes = 0
        self._evidence = CallEvidence()
        # The lengths of a shorter list that said there is more, and of one that was the start of the longer.
        self._with_more: set[int] = set()
        self._as_start: set[int] = set()

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        lengths = (len(old), len(new))
        if not pair.is_repeat or lengths not in self._calls_by_lengths:
            self._calls_by_lengths[lengths] += 1
        self._old_longest = max(self._old_longest, len(old))
        self._new_longest = max(self._new_longest, len(new))
        if len(old) != len(new):
            shorter = min(lengths)
            self._evidence.add_pair(pair, len(old), len(new))
            self._skipped_writes = pair.skipped_writes
            if _says_more(pair.old if len(old) < len(new) else pair.new, shorter):
                self._with_more.add(shorter)
            if are_alike(old[:shorter], new[:shorter]):
                self._as_start.add(shorter)

    def conclude(self, is_a_listing: bool) -> DraftFinding | None:
        old, new = self._old_longest, self._new_longest
        shorter = min(old, new)
        if not shorter or old == new:
            return None
        # The calls in which the shorter side stopped at its longest, and the other went on.
        cut_calls = sum(
            count
            for lengths, count in self._calls_by_lengths.items()
            if min(lengths) == shorter < max(lengths)
        )
        says_more = shorter in self._with_more
        if not cut_calls or not (says_more or (is_a_listing and self._looks_like_a_limit(cut_calls))):
            return None
        message = f"page size changed from {old} to {new}"
        if self._requested_sizes:
            message += " for the same requested size"
        basis = "the shorter list says that there is more" if says_more else ""
        return DraftFinding("page-size-changed", message, self._evidence, basis=basis)

    def _looks_like_a_limit(self, cut_calls: int) -> bool:
        old, new = self._old_longest, self._new_longest
        # Each skipped write may explain one item.
        is_far_apart = abs(new - old) > max(1, self._skipped_writes)
        if new < old:
            if is_far_apart:
                return cut_calls > 1 or _is_round(new) or new in self._as_start
            return cut_calls > 1 and not self._skipped_writes
        # A list also grows by itself, up to what the caller asked for.
        if not is_far_apart or new in self._requested_sizes or (new < 1.5 * old and cut_calls <= 2):
            return False
        return cut_calls > 1 or (_is_round(old) and (_is_round(new) or old in self._as_start))


def _is_round(length: int) -> bool:
    return length % 5 == 0 or length in (8, 12, 16, 24, 32, 64, 128, 256)


def _says_more(value: Json, length: int, depth: int = 4) -> bool:
    """Whether a result says that there are more than `length` items, by a cursor, a flag or a total."""
    if isinstance(value, list):
        return len(value) == 1 and _says_more(value[0], length, depth)
    if not isinstance(value, dict) or not depth:
        return False
    for key, member in value.items():
        words = words_of(key)
        if isinstance(member, dict | list):
            is_sign = _says_more(member, length, depth - 1)
        elif words[:1] == ("total",) and words[1:] in ((), ("count",), ("result",), ("item",)):
            is_sign = isinstance(member, int) and member > length
        else:
            is_sign = bool(member) and not _MORE_PAGES_WORDS.isdisjoint(words)
        if is_sign:
            return True
    return False
