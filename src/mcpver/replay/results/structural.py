"""The structural comparison: a tree of one tool's fields, which takes in each call and keeps only counts."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from mcpver.replay.field_kinds import is_field_name, is_volatile, words_of
from mcpver.replay.results.drift.dates import DateObserver
from mcpver.replay.results.drift.emptiness import EmptinessObserver
from mcpver.replay.results.drift.labels import LabelObserver
from mcpver.replay.results.drift.orders import OrderObserver
from mcpver.replay.results.drift.pages import PageSizeObserver
from mcpver.replay.results.drift.prose import ProseObserver
from mcpver.replay.results.drift.scales import ScaleObserver
from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.replay.results.map_detection import MapDetector
from mcpver.replay.results.outcome import BLOCKS, STRUCTURED, TEXT, says_nothing_found
from mcpver.replay.results.presence import PresenceObserver
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json, JsonObject, as_object, encode_json
from mcpver.support.recent_cache import RecentCache
from mcpver.support.secrets.credentials import REDACTED

_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
_OF_A_LISTING = frozenset({"list", "search", "find", "query", "item", "result", "row", "entrie", "record"})
_TEXT_BLOCK: FieldPath = (TEXT, EACH_ITEM)
_AMOUNT = re.compile(r"[$€£¥]?(-?\d{1,15}(?:\.\d{1,15})?)(?: ?[A-Z]{3})?")
MAX_FIELDS = 2_000
_MOST_ITEMS = 2_000
_REMEMBERED_CALLS = 2_000


class StructuralComparer:
    def __init__(self, tool: str, output_schema: Json) -> None:
        self.tool, self.fields = tool, 0
        self.maps = MapDetector(output_schema)
        self._enums = list(_enums_in(output_schema))
        self._root = _Field(self, (), tool)
        self._arguments: RecentCache[int, None] = RecentCache(_REMEMBERED_CALLS)

    def observe(self, pair: ResultPair) -> None:
        key = hash(encode_json(pair.call.arguments))
        pair.is_repeat = key in self._arguments
        self._arguments.store(key, None)
        self._root.observe([pair.old], [pair.new], pair, is_aligned=True)

    def list_drafts(self) -> list[DraftFinding]:
        """A text that repeats `structuredContent` changes with it, and that is one cause."""
        found = sorted(
            self._root.list_drafts(self._enums, is_reordered=False), key=lambda c: c.path[0] == TEXT
        )
        unique: dict[tuple[object, ...], DraftFinding] = {}
        for cause in found:
            names = [step for step in cause.path[1:] if isinstance(step, str)]
            key = (cause.rule, *names[names[:1] == [STRUCTURED] :])
            unique.setdefault(
                key if cause.path[0] == TEXT or key not in unique else (*key, cause.path), cause
            )
        return list(unique.values())


class _Field:
    """All the values at one path."""

    def __init__(self, shape: StructuralComparer, path: FieldPath, name: str) -> None:
        self._shape, self._path, self._name = shape, path, name
        self._members: dict[PathStep, _Field] = {}
        self._presence = PresenceObserver(name)
        self._holders = (0, 0)
        self._is_a_map = False
        self._types: tuple[set[str], set[str]] = (set(), set())
        self._clashes = CallEvidence()
        shape.fields += 1

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair, *, is_aligned: bool) -> None:
        before, after = self._by_type(old), self._by_type(new)
        self._types[0].update(before)
        self._types[1].update(after)
        if before and after and before.keys().isdisjoint(after):
            self._clashes.add_pair(pair, old, new)
        for kind in before.keys() | after.keys():
            earlier, later = before.get(kind, []), after.get(kind, [])
            if kind == "object":
                self._observe_objects(earlier, later, pair, is_aligned)
            elif kind == "array":
                self._observe_arrays(earlier, later, pair)
            elif self._path[0] != BLOCKS:
                self._observe_scalars(kind, earlier, later, pair, is_aligned)

    def list_drafts(self, enums: Sequence[list[Json]], *, is_reordered: bool) -> Iterator[DraftFinding]:
        order = self._orders.conclude()
        # Another order puts other records on the page, with other values.
        is_reordered = is_reordered or bool(order)
        meaning = self._dates.conclude() or self._prose.conclude()
        meaning = (
            meaning or (None if is_reordered else self._labels.conclude(enums)) or self._scales.conclude()
        )
        for cause in filter(
            None, (self._retyping(), meaning, self._emptiness.conclude() or self._pages.conclude(), order)
        ):
            yield replace(cause, path=self._path)
        named = {step: member for step, member in self._members.items() if isinstance(step, str)}
        # Objects that share no key are maps, and their keys are data.
        is_a_map = self._is_a_map or (
            len(self._path) > 1
            and self._holders[0] > 2
            and all(2 * member._presence.old.present <= self._holders[0] for member in named.values())
        )
        for step, member in self._members.items():
            if step in named and is_a_map:
                continue
            if step in named and (absence := member._presence.conclude(self._holders)):
                yield replace(absence, path=member._path)
            yield from member.list_drafts(enums, is_reordered=is_reordered)

    def _by_type(self, values: list[Json]) -> dict[str, list[Json]]:
        """Without what says nothing of its type: null, a redaction, and a text that found nothing."""
        found: dict[str, list[Json]] = {}
        for value in values:
            kind = _TYPES.get(type(value))
            if kind == "string" and (
                value == REDACTED or (self._path == _TEXT_BLOCK and says_nothing_found(value))
            ):
                continue
            if kind:
                found.setdefault(kind, []).append(value)
        return found

    def _observe_scalars(
        self, kind: str, old: list[Json], new: list[Json], pair: ResultPair, is_aligned: bool
    ) -> None:
        self._labels.observe(old, new, pair, is_aligned=is_aligned)
        if kind != "boolean":
            self._dates.observe(old, new, pair)
        if kind == "number":
            self._scales.observe(old, new, pair)
        elif kind == "string" and (before := _amounts(old)) and (after := _amounts(new)):
            self._scales.observe(before, after, pair)
        elif kind == "string" and len(old) == len(new) == 1 and old != new and not self._is_volatile:
            self._prose.observe(old[0], new[0], pair)
            if self._path == _TEXT_BLOCK and self._is_a_listing:
                self._observe_list(old[0].splitlines(), new[0].splitlines(), pair)

    def _observe_objects(
        self, old: list[JsonObject], new: list[JsonObject], pair: ResultPair, is_aligned: bool
    ) -> None:
        if not self._is_a_map and len(self._path) > (self._path[:1] == (BLOCKS,)):
            self._is_a_map = any(
                self._shape.maps.has(self._path, side[0], pair.call.arguments) for side in (old, new) if side
            )
        if not pair.is_repeat or not all(self._holders):
            self._holders = (self._holders[0] + len(old), self._holders[1] + len(new))
        before, after = self._columns(old), self._columns(new)
        # A field that tells the records apart, and is as it was, shows that they are the same records.
        is_aligned = is_aligned or (
            len(old) == len(new)
            and any(
                values == after.get(step) and len(set(map(repr, values))) == len(old)
                for step, values in before.items()
            )
        )
        for step in before | after:
            earlier, later, member = before.get(step, []), after.get(step, []), self._member(step)
            member._presence.observe(earlier, later, pair, (len(old), len(new)))
            member.observe(earlier, later, pair, is_aligned=is_aligned and step != EACH_VALUE)

    def _columns(self, objects: list[JsonObject]) -> dict[PathStep, list[Json]]:
        columns: dict[PathStep, list[Json]] = {}
        for holder in objects:
            for key, value in holder.items():
                is_named = key in self._members or (is_field_name(key) and self._shape.fields < MAX_FIELDS)
                columns.setdefault(key if is_named and not self._is_a_map else EACH_VALUE, []).append(value)
        return columns

    def _observe_arrays(self, old: list[list[Json]], new: list[list[Json]], pair: ResultPair) -> None:
        if len(old) == len(new) == 1 and self._path[0] != BLOCKS:
            self._emptiness.observe(old[0], new[0], pair)
            self._observe_list(old[0], new[0], pair)
        before, after = ([item for items in side for item in items][:_MOST_ITEMS] for side in (old, new))
        self._member(EACH_ITEM).observe(before, after, pair, is_aligned=len(before) == len(after) == 1)

    def _observe_list(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        # The text of a result comes in blocks, which are a list only where a tool lists things.
        if self._path != (TEXT,) or self._is_a_listing or not all(isinstance(block, str) for block in old):
            self._pages.observe(old, new, pair)
            self._orders.observe(old, new, pair)

    def _member(self, step: PathStep) -> "_Field":
        if step not in self._members:
            # The views, the items of a list, and the key that an SDK wraps a value in take their holder's name.
            is_unnamed = (
                step == EACH_ITEM or not self._path or (*self._path, step) == (STRUCTURED, STRUCTURED)
            )
            name = self._name if is_unnamed else "" if step == EACH_VALUE else str(step)
            self._members[step] = _Field(self._shape, (*self._path, step), name)
        return self._members[step]

    def _retyping(self) -> DraftFinding | None:
        before, after = self._types
        # A field that has always held several types may hold another of them today.
        if not self._clashes.calls or after <= before or (len(before) > 1 and before & after):
            return None
        names = {"string": "plain text"} if self._path == _TEXT_BLOCK else {}
        was, now = (
            " or ".join(sorted(names.get(kind, kind) for kind in side)) for side in (before, after - before)
        )
        return DraftFinding("result-retyped", f"type changed from {was} to {now}", self._clashes)

    @cached_property
    def _is_volatile(self) -> bool:
        return self._name != self._shape.tool and is_volatile(self._name)

    @cached_property
    def _is_a_listing(self) -> bool:
        return not _OF_A_LISTING.isdisjoint(words_of(self._name))

    @cached_property
    def _labels(self) -> LabelObserver:
        return LabelObserver(self._name)

    @cached_property
    def _dates(self) -> DateObserver:
        return DateObserver(self._name)

    @cached_property
    def _scales(self) -> ScaleObserver:
        return ScaleObserver(self._name)

    @cached_property
    def _prose(self) -> ProseObserver:
        return ProseObserver()

    @cached_property
    def _pages(self) -> PageSizeObserver:
        is_the_list = self._is_a_listing or not _OF_A_LISTING.isdisjoint(words_of(self._shape.tool))
        return PageSizeObserver(is_a_listing=is_the_list)

    @cached_property
    def _emptiness(self) -> EmptinessObserver:
        return EmptinessObserver(is_of_texts=self._path == (TEXT,))

    @cached_property
    def _orders(self) -> OrderObserver:
        return OrderObserver()


def _amounts(texts: list[str]) -> list[float]:
    """Empty unless each is a number written as text."""
    found = list(takewhile(bool, map(_AMOUNT.fullmatch, texts)))
    return [float(amount[1]) for amount in found if amount] if len(found) == len(texts) else []


def _enums_in(schema: Json) -> Iterator[list[Json]]:
    if isinstance(as_object(schema).get("enum"), list):
        yield schema["enum"]
    for member in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _enums_in(member)
