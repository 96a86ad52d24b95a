"""Finds a field whose dates are now written in another format."""

import re

from mcpver.replay.field_kinds import detect_date_format, names_an_id
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.support.json_value import Json

_NO_DATE = "no known date format"
_SAMPLE = 12
_CALLS_WITHOUT_A_DATE = 50


class DateObserver:
    """Watches the date formats of one field. It gives up on a field that keeps holding no date."""

    def __init__(self, name: str) -> None:
        self._calls_left = 0 if names_an_id(name) else _CALLS_WITHOUT_A_DATE
        self._old: set[str] = set()
        self._new: set[str] = set()
        self._reformatted, self._swapped = CallEvidence(), CallEvidence()

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        """Takes in the field's values in one call."""
        if not self._calls_left:
            return
        old_formats = _detect_formats(old)
        if old_formats == {_NO_DATE} and self._old <= {_NO_DATE}:
            self._calls_left -= 1
        new_formats = old_formats if old == new else _detect_formats(new)
        self._old |= old_formats
        self._new |= new_formats
        if old_formats - {_NO_DATE} and new_formats and old_formats != new_formats:
            self._reformatted.add_pair(pair, old, new)
        if (
            old != new
            and any(name.startswith("NN") for name in old_formats)
            and list(map(_swap_day_and_month, old)) == new
        ):
            self._swapped.add_pair(pair, old, new)

    def conclude(self) -> DraftFinding | None:
        """Returns a finding if an old format was replaced by a new one."""
        if self._swapped.calls and not self._reformatted.calls:
            return DraftFinding("date-format-changed", "day and month have changed places", self._swapped)
        removed, added = _find_unmatched(self._old, self._new), _find_unmatched(self._new, self._old)
        # Any number may happen to look like a Unix time, and then stop.
        is_chance = added == [_NO_DATE] and all(name.startswith(("Unix", "YYYYMMDD")) for name in removed)
        if not (self._reformatted.calls and removed and added) or _NO_DATE in self._old or is_chance:
            return None
        message = f"date format changed from {' or '.join(removed)} to {' or '.join(added)}"
        return DraftFinding("date-format-changed", message, self._reformatted)


def _detect_formats(values: list[Json]) -> set[str]:
    return {detect_date_format(value) or _NO_DATE for value in values[:_SAMPLE] if value}


def _find_unmatched(formats: set[str], others: set[str]) -> list[str]:
    """Lists the formats that the other side does not have. NN/NN may be either DD/MM or MM/DD."""
    settled = {_hide_order(name) for name in formats if _hide_order(name) != name}
    others_without_order = set(map(_hide_order, others))
    unmatched = []
    for name in sorted(formats - others - settled - others_without_order):
        vague = _hide_order(name)
        alike = {other for other in others if _hide_order(other) == vague}
        # If the other side never showed its order, it may be this one.
        if alike != {vague}:
            unmatched.append(name)
    return unmatched


def _hide_order(date_format: str) -> str:
    return re.sub(r"^(?:DD(.)MM|MM(.)DD)", r"NN\1\2NN", date_format)


def _swap_day_and_month(value: Json) -> Json:
    return re.sub(r"^(\d+)(\D)(\d+)", r"\3\2\1", value) if isinstance(value, str) else value
