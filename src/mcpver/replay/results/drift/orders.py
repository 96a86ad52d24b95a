"""Finds a list that comes in another order.

Evidence is counted in bits. A shuffled list of n different values is sorted once in n! times, so finding it
sorted is worth log2(n!) bits.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from mcpver.replay.field_kinds import detect_date_format, is_field_name
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.support.json_value import Json

_MOST_ORDERINGS = 20
_MOST_COLUMNS = 50
# The evidence that a finding needs. Lists are so often sorted by time that less will do for a time.
_BITS_FOR_REVERSED_TIMES = 1.9
_BITS_FOR_SAME_VALUES = 4.5
_BITS_FOR_FLIPPED_TIMES = 5
_BITS_FOR_OTHER_VALUES = 11

# Empty for a list that is not sorted.
_Direction: TypeAlias = Literal["ascending", "descending", ""]


class _Directions(NamedTuple):
    old: _Direction
    new: _Direction


class OrderObserver:
    """Watches the order of one list. Calls that ask for different orders are judged apart."""

    def __init__(self) -> None:
        self._by_ordering: dict[bytes, dict[str, _SortColumn]] = {}
        self._unchanged: Counter[bytes] = Counter()

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        """Takes in the list of one call."""
        if len(old) < 2 or len(new) < 2:
            return
        if pair.ordering not in self._by_ordering and len(self._by_ordering) >= _MOST_ORDERINGS:
            return
        columns = self._by_ordering.setdefault(pair.ordering, {})
        if old == new:
            self._unchanged[pair.ordering] += 1
            return
        for name, old_values, new_values in _find_sortable_columns(old, new):
            if name in columns or len(columns) < _MOST_COLUMNS:
                columns.setdefault(name, _SortColumn(name)).observe(old_values, new_values, pair)

    def conclude(self) -> DraftFinding | None:
        """Returns a finding if the list is no longer sorted as it was."""
        for ordering, columns in self._by_ordering.items():
            column = _find_changed_column(list(columns.values()), self._unchanged[ordering])
            if column:
                return DraftFinding("order-changed", column.describe_change(), column.evidence)
        return None


class _SortColumn:
    """One field of the items, which may be what the list is sorted by."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_a_time = False
        self.evidence = CallEvidence()
        # The evidence that its order has changed, that it has become sorted, and that it is sorted as before.
        self.changed_bits = self.gained_bits = self.kept_bits = 0.0
        self._directions: set[_Directions] = set()
        self._has_same_values = self._is_reversed = True

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        old_set, new_set = set(old), set(new)
        if len(old_set) < 2 or len(new_set) < 2:
            return
        # Dates in another format sort in another way.
        if detect_date_format(old[0])[:2] != detect_date_format(new[0])[:2]:
            return
        shorter = min(len(old), len(new))
        starts_alike = old[:shorter] == new[:shorter]
        directions = _Directions(_find_direction(old), _find_direction(old if starts_alike else new))
        is_new_evidence = not (pair.is_repeat and directions in self._directions)
        self._directions.add(directions)
        self._has_same_values &= old_set == new_set
        self._is_reversed &= old == new[::-1] != new
        self.is_a_time = bool(detect_date_format(old[0]))
        if directions.old != directions.new or self._is_reversed:
            self.evidence.add_pair(pair, old, new)
        if is_new_evidence:
            self._add_bits(directions, old_set, new_set)

    def _add_bits(self, directions: _Directions, old: set[Json], new: set[Json]) -> None:
        if directions.old and directions.old == directions.new:
            self.kept_bits += _count_bits(min(len(old), len(new)))
        if directions.old == directions.new and not self._is_reversed:
            return
        if directions.old and directions.new:
            self.changed_bits += _count_bits(len(old)) + _count_bits(len(new))
        elif directions.old or self._is_reversed:
            self.changed_bits += _count_bits(len(old))
        elif old == new:
            self.gained_bits += _count_bits(len(new))

    def has_changed(self, gained_bits: float) -> bool:
        """Whether its order has changed. `gained_bits` is the evidence that another column is now the key."""
        bits_for_reversal = _BITS_FOR_REVERSED_TIMES if self.is_a_time else _BITS_FOR_SAME_VALUES
        if self._is_reversed and self.changed_bits >= bits_for_reversal:
            return True
        if not self._find_old_direction() or any(old == new for old, new in self._directions):
            return False
        if self._has_same_values:
            return self.changed_bits + gained_bits >= _BITS_FOR_SAME_VALUES
        if self.is_a_time and all(directions.new for directions in self._directions):
            return self.changed_bits >= _BITS_FOR_FLIPPED_TIMES
        return self.changed_bits >= _BITS_FOR_OTHER_VALUES

    def describe_change(self) -> str:
        old_direction = self._find_old_direction()
        if not old_direction:
            return "the order is reversed"
        old_order = f"{old_direction} by {self.name}" if self.name else old_direction
        new_directions = {directions.new for directions in self._directions}
        if "" in new_directions:
            return f"no longer {old_order}"
        new_direction = "descending" if "descending" in new_directions else "ascending"
        return f"order changed from {old_order} to {new_direction}"

    def _find_old_direction(self) -> _Direction:
        """The direction in which every old list was sorted, if there is one."""
        old_directions = {directions.old for directions in self._directions}
        return old_directions.pop() if len(old_directions) == 1 else ""


def _find_changed_column(columns: list[_SortColumn], unchanged_calls: int) -> _SortColumn | None:
    gained_bits = max((column.gained_bits for column in columns), default=0)
    changed = [
        column
        for column in columns
        if column.has_changed(gained_bits) and column.evidence.calls > unchanged_calls
    ]
    if not changed:
        return None
    # A column that is sorted as it was is the key. Any other was in order by chance.
    if max(column.changed_bits for column in changed) <= 1.5 * max(column.kept_bits for column in columns):
        return None
    return max(changed, key=lambda column: (column.is_a_time, column.changed_bits, column.name))


def _find_sortable_columns(old: list[Json], new: list[Json]) -> Iterator[tuple[str, list[Json], list[Json]]]:
    """Yields each sortable field with its old and new values. Items that are no objects are one nameless column."""
    if not all(isinstance(item, dict) for item in (*old, *new)):
        if _are_sortable(old + new):
            yield "", old, new
        return
    for name in filter(is_field_name, list(old[0])[:_MOST_COLUMNS]):
        old_values = [item.get(name) for item in old]
        new_values = [item.get(name) for item in new]
        if _are_sortable(old_values + new_values):
            yield name, old_values, new_values


def _are_sortable(values: list[Json]) -> bool:
    types = set(map(type, values))
    return types == {str} or types <= {int, float}


def _find_direction(values: list[Json]) -> _Direction:
    date_format = detect_date_format(values[0])
    if date_format and not date_format.startswith(("YYYY", "Unix")):
        # As text, such dates are in no order.
        return ""
    ascending = sorted(values)
    if values == ascending:
        return "ascending"
    return "descending" if values == ascending[::-1] else ""


def _count_bits(distinct_values: int) -> float:
    return math.lgamma(distinct_values + 1) / math.log(2)
