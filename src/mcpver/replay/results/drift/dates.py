"""A field whose dates are written in another way."""

import re

from mcpver.replay.field_kinds import detect_date_format, names_an_id
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.support.json_value import Json

_NO_DATE = "no known date format"
_SAMPLE = 12
_PATIENCE = 50


class DateObserver:
    def __init__(self, name: str) -> None:
        self._patience = 0 if names_an_id(name) else _PATIENCE
        self._old: set[str] = set()
        self._new: set[str] = set()
        self._seen, self._swapped = CallEvidence(), CallEvidence()

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        if not self._patience:
            return
        before = _formats(old)
        if before <= {_NO_DATE} and self._old <= {_NO_DATE}:
            self._patience -= bool(before)
        after = before if old == new else _formats(new)
        self._old |= before
        self._new |= after
        if before - {_NO_DATE} and after and before != after:
            self._seen.add_pair(pair, old, new)
        if old != new and any(name.startswith("NN") for name in before) and list(map(_swap, old)) == new:
            self._swapped.add_pair(pair, old, new)

    def conclude(self) -> DraftFinding | None:
        if self._swapped.calls and not self._seen.calls:
            return DraftFinding("date-format-changed", "day and month have changed places", self._swapped)
        gone, fresh = _unmatched(self._old, self._new), _unmatched(self._new, self._old)
        # Any number may happen to look like a Unix time, and then stop.
        is_chance = fresh == [_NO_DATE] and all(name.startswith(("Unix", "YYYYMMDD")) for name in gone)
        if not (self._seen.calls and gone and fresh) or _NO_DATE in self._old or is_chance:
            return None
        message = f"date format changed from {' or '.join(gone)} to {' or '.join(fresh)}"
        return DraftFinding("date-format-changed", message, self._seen)


def _formats(values: list[Json]) -> set[str]:
    return {detect_date_format(value) or _NO_DATE for value in values[:_SAMPLE] if value}


def _unmatched(formats: set[str], others: set[str]) -> list[str]:
    """NN/NN is a day and a month that could be in either order."""
    vague = {name: re.sub(r"^(?:DD(.)MM|MM(.)DD)", r"NN\1\2NN", name) for name in formats | others}
    settled = {vague[name] for name in formats if vague[name] != name}
    return sorted(
        name
        for name in formats - others - settled
        if name not in map(vague.get, others)
        and not (vague[name] in others and all(o == vague[o] or vague[o] != vague[name] for o in others))
    )


def _swap(value: Json) -> Json:
    return re.sub(r"^(\d+)(\D)(\d+)", r"\3\2\1", value) if isinstance(value, str) else value
