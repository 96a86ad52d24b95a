"""Finds a field with few values, such as a status, whose values were replaced."""

from collections import Counter
from collections.abc import Sequence

from mcpver.replay.field_kinds import detect_date_format, is_volatile, names_a_label, words_of
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.support.json_value import Json

_FINAL = frozenset(
    {"delivered", "closed", "done", "completed", "complete", "cancelled", "canceled", "failed", "resolved"}
    | {"merged", "paid", "finished", "succeeded", "success", "expired", "archived", "refunded"}
)
_FREE_TEXT_WORDS = frozenset({"name", "title", "text", "message", "description", "summary", "author", "path"})
_MOST_LABELS = 24
_LONGEST_LABEL = 40
# With fewer sightings, a move within a declared enum, or to a final value, is a record that has moved on.
_PLENTY = 6


class LabelObserver:
    """Watches the values of one field, until they are too many or too long to be labels."""

    def __init__(self, name: str) -> None:
        words = words_of(name)
        self._is_named_as_label = names_a_label(name)
        self._may_hold_labels = not is_volatile(name) and _FREE_TEXT_WORDS.isdisjoint(words[-1:])
        self._old: Counter[Json] = Counter()
        self._new: Counter[Json] = Counter()
        self._moves: Counter[tuple[Json, Json]] = Counter()
        self._evidence = CallEvidence()

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair, *, is_aligned: bool) -> None:
        """Takes in the field's values in one call.

        `is_aligned`: the two lists are of the same records, in the same order.
        """
        if not self._may_hold_labels:
            return
        for counts, values in ((self._old, old), (self._new, new)):
            added = set(values) - counts.keys()
            counts.update(added if pair.is_repeat else values)
            if len(counts) > _MOST_LABELS or not all(map(self._may_be_a_label, added)):
                self._may_hold_labels = False
                return
        if is_aligned and len(old) == len(new):
            moves = zip(old, new, strict=True)
            self._moves.update(set(moves) - self._moves.keys() if pair.is_repeat else moves)
        has_changed = old != new if is_aligned else set(old) != set(new)
        if old and new and has_changed:
            self._evidence.add_pair(pair, old, new, is_affected=pair.is_affected)

    def conclude(self, enums: Sequence[list[Json]]) -> DraftFinding | None:
        """Returns a finding if the labels were replaced. `enums` are those that the output schema
        declares.
        """
        if not (self._may_hold_labels and self._evidence.calls):
            return None
        old, new = self._old.keys(), self._new.keys()
        is_declared = any(all(value in enum for value in old | new) for enum in enums)
        has_only_ended = all(map(_is_final, new - old)) and not any(map(_is_final, old - new))
        if self._is_respelled():
            message = "its values are spelled differently"
        elif self._have_traded_places():
            message = "its values have traded places"
        elif self._has_lost_final_value():
            message = "a final value now shows as an earlier one"
        elif self._is_replaced() and (self._old.total() >= _PLENTY or not (is_declared or has_only_ended)):
            message = "some of its values were replaced" if old & new else "its values were replaced"
        else:
            return None
        self._evidence.example = {"recorded": sorted(old, key=str), "now": sorted(new, key=str)}
        basis = f"distinct values: {len(old - new)} gone, {len(new - old)} new, {len(old & new)} kept"
        identity = [sorted(side, key=str) for side in (old - new, new - old)]
        return DraftFinding("values-replaced", message, self._evidence, basis=basis, identity=identity)

    def _may_be_a_label(self, value: Json) -> bool:
        if isinstance(value, str):
            return len(value) <= _LONGEST_LABEL and not detect_date_format(value)
        return isinstance(value, bool) or (self._is_named_as_label and isinstance(value, int))

    def _is_respelled(self) -> bool:
        plain_old = {words_of(str(value)) for value in self._old}
        plain_new = {words_of(str(value)) for value in self._new}
        return plain_old == plain_new != {()} and self._old.keys().isdisjoint(self._new)

    def _is_replaced(self) -> bool:
        old, new = self._old.keys(), self._new.keys()
        is_enumerated = len(old) > 1 and all(side.total() >= 2 * len(side) for side in (self._old, self._new))
        if not (old - new and new - old and (self._is_named_as_label or is_enumerated)):
            return False
        if any(isinstance(value, bool) for value in old):
            return False
        # Where records have only moved on, some that had a surviving value have left it too.
        mapping = self._find_mapping()
        return old.isdisjoint(new) or (bool(mapping) and all(mapping.get(v, v) == v for v in old & new))

    def _has_lost_final_value(self) -> bool:
        return any(
            _is_final(old) and not _is_final(new) and old not in self._new and self._moves[old, new] > 1
            for old, new in self._find_mapping().items()
            if new in self._old
        )

    def _have_traded_places(self) -> bool:
        """Records move on in one direction, and not all at once."""
        mapping = self._find_mapping()
        moved = {old: new for old, new in mapping.items() if old != new}
        if (
            len(moved) < 2
            or len(set(mapping.values())) < len(mapping)
            or moved.keys().isdisjoint(moved.values())
        ):
            return False
        is_a_cycle = moved.keys() == set(moved.values())
        return (is_a_cycle and self._is_named_as_label) or all(
            self._moves[move] > 1 for move in moved.items()
        )

    def _find_mapping(self) -> dict[Json, Json]:
        """What each value became, if that was the same every time."""
        mapping = dict(self._moves.keys())
        return mapping if len(mapping) == len(self._moves) else {}


def _is_final(value: Json) -> bool:
    return str(value).lower() in _FINAL
