"""A list that comes in another order. Evidence is counted in bits: how unlikely a shuffle is to look like this."""

import math
from collections import Counter
from collections.abc import Iterator

from mcpver.replay.field_kinds import detect_date_format, is_field_name
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.support.json_value import Json

_MOST_ORDERINGS = 20
_MOST_COLUMNS = 50
_WORDS = {1: "ascending", -1: "descending"}


class OrderObserver:
    """Calls that ask for different orders are judged apart."""

    def __init__(self) -> None:
        self._by_ordering: dict[bytes, dict[str, _Column]] = {}
        self._unchanged: Counter[bytes] = Counter()

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        if len(old) < 2 or len(new) < 2:
            return
        if pair.ordering not in self._by_ordering and len(self._by_ordering) >= _MOST_ORDERINGS:
            return
        columns = self._by_ordering.setdefault(pair.ordering, {})
        if old == new:
            self._unchanged[pair.ordering] += 1
            return
        for name, before, after in _columns(old, new):
            if name in columns or len(columns) < _MOST_COLUMNS:
                columns.setdefault(name, _Column()).observe(before, after, pair)

    def conclude(self) -> DraftFinding | None:
        for ordering, columns in self._by_ordering.items():
            gained = max((column.gained for column in columns.values()), default=0)
            changed = [
                (column.is_a_time, column.bits, name)
                for name, column in columns.items()
                if column.has_changed(gained) and column.evidence.calls > self._unchanged[ordering]
            ]
            # A column that is sorted as it was is the key. Any other was in order by chance.
            if changed and max(changed, key=lambda row: row[1])[1] > 1.5 * max(
                c.kept for c in columns.values()
            ):
                name = max(changed)[2]
                return DraftFinding("order-changed", columns[name].message(name), columns[name].evidence)
        return None


class _Column:
    def __init__(self) -> None:
        # Each is a pair of directions: 1, -1, or 0 for neither.
        self._turns: set[tuple[int, int]] = set()
        self.bits = self.gained = self.kept = 0.0
        self.is_a_time = False
        self._has_same_values = self._is_reversed = True
        self.evidence = CallEvidence()

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        before, after = set(old), set(new)
        # Dates in another format sort in another way.
        if (
            len(before) < 2
            or len(after) < 2
            or detect_date_format(old[0])[:2] != detect_date_format(new[0])[:2]
        ):
            return
        shorter = min(len(old), len(new))
        turn = (_direction(old), _direction(old if old[:shorter] == new[:shorter] else new))
        is_fresh = not (pair.is_repeat and turn in self._turns)
        self._turns.add(turn)
        self._has_same_values &= before == after
        self._is_reversed &= old == new[::-1] != new
        self.is_a_time = bool(detect_date_format(old[0]))
        if is_fresh and turn[0] == turn[1] != 0:
            self.kept += _bits(min(len(before), len(after)))
        if turn[0] != turn[1] or self._is_reversed:
            self.evidence.add_pair(pair, old, new)
            if is_fresh and (turn[0] or self._is_reversed):
                self.bits += _bits(len(before)) + (_bits(len(after)) if turn[0] and turn[1] else 0)
            elif is_fresh and before == after:
                self.gained += _bits(len(after))

    def has_changed(self, gained: float) -> bool:
        """`gained` is the evidence that another column has become the key."""
        if self._is_reversed and self.bits >= (1.9 if self.is_a_time else 4.5):
            return True
        directions = {before for before, _ in self._turns}
        if len(directions) > 1 or 0 in directions or any(before == after for before, after in self._turns):
            return False
        if self._has_same_values:
            return self.bits + gained >= 4.5
        is_flipped = all(after for _, after in self._turns)
        return self.bits >= (5 if self.is_a_time and is_flipped else 11)

    def message(self, name: str) -> str:
        befores, afters = ({turn[side] for turn in self._turns} for side in (0, 1))
        if len(befores) > 1 or 0 in befores:
            return "the order is reversed"
        was = f"{_WORDS[min(befores)]}{f' by {name}' * bool(name)}"
        return f"no longer {was}" if 0 in afters else f"order changed from {was} to {_WORDS[min(afters)]}"


def _columns(old: list[Json], new: list[Json]) -> Iterator[tuple[str, list[Json], list[Json]]]:
    """The items themselves, or each field that they all have, where its values can be sorted."""
    are_objects = all(isinstance(item, dict) for side in (old, new) for item in side)
    for name in filter(is_field_name, list(old[0])[:_MOST_COLUMNS]) if are_objects else [""]:
        before, after = ([item.get(name) for item in side] if are_objects else side for side in (old, new))
        types = {*map(type, before), *map(type, after)}
        if types == {str} or types <= {int, float}:
            yield name, before, after


def _direction(values: list[Json]) -> int:
    if detect_date_format(values[0])[:2] not in ("", "YY", "Un"):
        # As text, such dates are in no order.
        return 0
    ascending = sorted(values)
    return 1 if values == ascending else -1 if values == ascending[::-1] else 0


def _bits(distinct: int) -> float:
    return math.lgamma(distinct + 1) / math.log(2)
