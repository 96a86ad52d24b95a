"""The input of the observers that compare results, and the evidence that they collect."""

from collections import Counter
from collections.abc import Callable, Container
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from mcpver.replay.field_kinds import names_a_label, words_of
from mcpver.replay.recorded_call import RecordedCall
from mcpver.replay.results.outcome import are_alike
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json, JsonObject, encode_json

_SIZE_WORDS = frozenset({"limit", "size", "max", "count", "top", "first", "last", "n", "k", "per", "take"})
_ORDER_WORDS = frozenset({"sort", "order", "direction", "reverse", "asc", "desc", "ascending", "descending"})
_PLACES_KEPT = 3
_MOST_CLIENTS = 50
# A write that was left out changes a few records. A change to the server shows in many.
_CALLS_THAT_OUTWEIGH_A_WRITE = 3


class ResultPair:
    """The recorded and the new result of one call, by view."""

    def __init__(self, call: RecordedCall, old: JsonObject, new: JsonObject) -> None:
        self.call, self.old, self.new = call, old, new
        # It names something that a write, which was not executed, also named.
        self.is_affected = False
        self.skipped_writes = 0
        # The starts of the words in the names of those writes, and of their parameters.
        self.written: Container[str] = ()
        self.doubt_about: Callable[[Json], str] = lambda _: ""
        # The same arguments were seen before, so it is no new evidence.
        self.is_repeat = False

    @cached_property
    def has_same_data(self) -> bool:
        """Whether the two results hold the same data, apart from ids and times."""
        return are_alike(self.old, self.new)

    @cached_property
    def has_changed_status(self) -> bool:
        """Whether a record has another status now, and so may have other fields."""
        return _has_another_label(self.old, self.new)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The numbers by which the caller chose how many items to get."""
        return tuple(v for v in self._select_arguments(_SIZE_WORDS).values() if isinstance(v, int))

    @cached_property
    def ordering(self) -> bytes:
        """The arguments by which the caller chose an order, encoded for use as a key."""
        return encode_json(self._select_arguments(_ORDER_WORDS))

    def _select_arguments(self, words: frozenset[str]) -> JsonObject:
        return {
            name: value
            for name, value in self.call.arguments.items()
            if not words.isdisjoint(words_of(name)) and "id" not in words_of(name)
        }


class CallPlace(NamedTuple):
    """Where a call stands in the transcripts."""

    file: str
    line: int


class CallEvidence:
    """The calls that showed one difference: their number, their clients, and the first few places."""

    def __init__(self) -> None:
        self.calls = self._unaffected = self._affected = 0
        self.places: list[CallPlace] = []
        self.clients: Counter[str] = Counter()
        # Customers' data. Only --show-values lets it out.
        self.example: JsonObject = {}

    def add(self, call: RecordedCall, **example: Json) -> None:
        """Counts a call, and keeps the first example."""
        self.calls += 1
        if len(self.places) < _PLACES_KEPT:
            self.places.append(CallPlace(call.file, call.line))
            self.example = self.example or example
        is_known = call.client in self.clients or len(self.clients) < _MOST_CLIENTS
        self.clients[(call.client or "unknown") if is_known else "other"] += 1

    def add_pair(self, pair: ResultPair, old: Json, new: Json, *, is_affected: bool = False) -> None:
        """Counts a call, with the old and new values that differ.

        `is_affected`: a write that was not executed could have made this difference.
        """
        self.add(pair.call, recorded=old, now=new)
        if not is_affected:
            self._unaffected += 1
        elif not (pair.is_repeat and self._affected):
            self._affected += 1

    @property
    def is_explained_by_writes(self) -> bool:
        """Whether the difference showed only in a few calls that a skipped write could affect."""
        return not self._unaffected and 0 < self._affected < _CALLS_THAT_OUTWEIGH_A_WRITE


class DraftFinding(Struct, frozen=True):
    """A finding before it is given its tool. Its message holds no value, and no count that another run
    would change.
    """

    rule: str
    message: str
    evidence: CallEvidence
    path: FieldPath = ()
    # The counts behind it.
    basis: str = ""
    # What tells it from another change with the same message. It goes only into the fingerprint.
    identity: Json = None


def _has_another_label(old: Json, new: Json) -> bool:
    if isinstance(old, list) and isinstance(new, list):
        return any(map(_has_another_label, old, new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return False
    for key in old.keys() & new.keys():
        has_changed = old[key] != new[key] if names_a_label(key) else _has_another_label(old[key], new[key])
        if has_changed:
            return True
    return False
