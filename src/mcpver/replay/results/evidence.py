"""One replayed call as the observers see it, and what they keep of many."""

from collections import Counter
from collections.abc import Callable, Container
from functools import cached_property

from msgspec import Struct

from mcpver.protocol.recorded_call import RecordedCall
from mcpver.replay.field_kinds import names_a_label, words_of
from mcpver.replay.results.outcome import are_alike
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json, JsonObject, encode_json

_OF_A_SIZE = frozenset({"limit", "size", "max", "count", "top", "first", "last", "n", "k", "per", "take"})
_OF_AN_ORDER = frozenset({"sort", "order", "direction", "reverse", "asc", "desc", "ascending", "descending"})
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
    def is_steady(self) -> bool:
        return are_alike(self.old, self.new)

    @cached_property
    def has_moved_on(self) -> bool:
        """A record in it has another status, and so may have other fields."""
        return _has_another_label(self.old, self.new)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The numbers by which the caller chose how many items to get."""
        return tuple(v for v in self._choices(_OF_A_SIZE).values() if isinstance(v, int))

    @cached_property
    def ordering(self) -> bytes:
        return encode_json(self._choices(_OF_AN_ORDER))

    def _choices(self, words: frozenset[str]) -> JsonObject:
        return {
            name: value
            for name, value in self.call.arguments.items()
            if not words.isdisjoint(words_of(name)) and "id" not in words_of(name)
        }


class CallEvidence:
    """The calls that showed one thing."""

    def __init__(self) -> None:
        self.calls = self._unaffected = self._affected = 0
        self.places: list[tuple[str, int]] = []
        self.clients: Counter[str] = Counter()
        # Customers' data. Only --show-values lets it out.
        self.example: JsonObject = {}

    def add(self, call: RecordedCall, **example: Json) -> None:
        self.calls += 1
        if len(self.places) < _PLACES_KEPT:
            self.places.append((call.file, call.line))
            self.example = self.example or example
        is_known = call.client in self.clients or len(self.clients) < _MOST_CLIENTS
        self.clients[(call.client or "unknown") if is_known else "other"] += 1

    def add_pair(self, pair: ResultPair, old: Json, new: Json, *, is_affected: bool = False) -> None:
        """`is_affected`: a write that was not executed could have made this difference."""
        self.add(pair.call, recorded=old, now=new)
        self._unaffected += not is_affected
        self._affected += is_affected and not (pair.is_repeat and self._affected)

    @property
    def is_explained_by_writes(self) -> bool:
        return not self._unaffected and 0 < self._affected < _CALLS_THAT_OUTWEIGH_A_WRITE


class DraftFinding(Struct, frozen=True):
    """A finding to be. Its message holds no value, and no count that another run would change."""

    rule: str
    message: str
    seen: CallEvidence
    path: FieldPath = ()
    # The counts behind it.
    basis: str = ""
    # What tells it from another change with the same message. It goes only into the fingerprint.
    identity: Json = None


def _has_another_label(old: Json, new: Json) -> bool:
    if isinstance(old, list) and isinstance(new, list):
        return any(map(_has_another_label, old, new))
    shared = old.keys() & new.keys() if isinstance(old, dict) and isinstance(new, dict) else ()
    return any(old[k] != new[k] if names_a_label(k) else _has_another_label(old[k], new[k]) for k in shared)
