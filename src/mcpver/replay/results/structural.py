"""The structural comparison. It keeps a tree of one tool's fields with counts, so its memory does not grow
with the calls.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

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
from mcpver.replay.results.presence import ObjectCounts, PresenceObserver
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json, JsonObject, encode_json
from mcpver.support.recent_cache import RecentCache
from mcpver.support.secrets.credentials import REDACTED

_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
_LISTING_WORDS = frozenset({"list", "search", "find", "query", "item", "result", "row", "entrie", "record"})
_TEXT_BLOCK: FieldPath = (TEXT, EACH_ITEM)
_AMOUNT = re.compile(r"[$€£¥]?(-?\d{1,15}(?:\.\d{1,15})?)(?: ?[A-Z]{3})?")
MAX_FIELDS = 2_000
_MOST_ITEMS = 2_000
_REMEMBERED_CALLS = 2_000


class StructuralComparer:
    """Compares the results of one tool by their fields and types, and by what their values mean."""

    def __init__(self, tool: str, output_schema: Json) -> None:
        self.tool, self.fields = tool, 0
        self.maps = MapDetector(output_schema)
        self._enums = list(_find_enums(output_schema))
        self._root = _FieldNode(self, (), tool)
        self._arguments: RecentCache[int, None] = RecentCache(_REMEMBERED_CALLS)

    def observe(self, pair: ResultPair) -> None:
        """Takes in the two results of one call."""
        key = hash(encode_json(pair.call.arguments))
        pair.is_repeat = key in self._arguments
        self._arguments.store(key, None)
        self._root.observe([pair.old], [pair.new], pair, is_aligned=True)

    def list_drafts(self) -> list[DraftFinding]:
        """Lists the changes that the calls so far have shown.

        A text that repeats `structuredContent` changes with it, so that change is listed once.
        """
        drafts = self._root.list_drafts(self._enums, is_reordered=False)
        kept = []
        reported = set()
        for draft in sorted(drafts, key=lambda draft: draft.path[0] == TEXT):
            names = [step for step in draft.path[1:] if isinstance(step, str)]
            if names[:1] == [STRUCTURED]:
                del names[0]
            key = (draft.rule, *names)
            if draft.path[0] != TEXT or key not in reported:
                kept.append(draft)
            reported.add(key)
        return kept


class _FieldNode:
    """All the values at one path."""

    def __init__(self, comparer: StructuralComparer, path: FieldPath, name: str) -> None:
        self._comparer, self._path, self._name = comparer, path, name
        self._members: dict[PathStep, _FieldNode] = {}
        self._presence = PresenceObserver(name)
        self._objects = ObjectCounts(0, 0)
        self._is_a_map = False
        self._old_types: set[str] = set()
        self._new_types: set[str] = set()
        self._retyped = CallEvidence()
        comparer.fields += 1

    def observe(self, old: list[Json], new: list[Json], pair: ResultPair, *, is_aligned: bool) -> None:
        """Takes in the values of one call. `is_aligned` says that both lists are of the same records, in
        order.
        """
        old_groups, new_groups = self._group_by_type(old), self._group_by_type(new)
        self._old_types.update(old_groups)
        self._new_types.update(new_groups)
        if old_groups and new_groups and old_groups.keys().isdisjoint(new_groups):
            self._retyped.add_pair(pair, old, new)
        for kind in old_groups.keys() | new_groups.keys():
            old_values, new_values = old_groups.get(kind, []), new_groups.get(kind, [])
            if kind == "object":
                self._observe_objects(old_values, new_values, pair, is_aligned)
            elif kind == "array":
                self._observe_arrays(old_values, new_values, pair)
            elif self._path[0] != BLOCKS:
                self._observe_scalars(kind, old_values, new_values, pair, is_aligned)

    def list_drafts(self, enums: Sequence[list[Json]], *, is_reordered: bool) -> Iterator[DraftFinding]:
        """Yields the changes of this field, and then those of the fields inside it."""
        order = self._orders.conclude()
        # Another order puts other records on the page, with other values.
        is_reordered = is_reordered or order is not None
        meaning = self._conclude_meaning(enums, is_reordered=is_reordered)
        length = self._emptiness.conclude() or self._pages.conclude()
        for draft in (self._conclude_type(), meaning, length, order):
            if draft:
                yield replace(draft, path=self._path)
        is_a_map = self._is_a_map or self._has_only_rare_keys()
        for step, member in self._members.items():
            if isinstance(step, str):
                if is_a_map:
                    continue
                if absence := member._presence.conclude(self._objects):
                    yield replace(absence, path=member._path)
            yield from member.list_drafts(enums, is_reordered=is_reordered)

    def _conclude_meaning(self, enums: Sequence[list[Json]], *, is_reordered: bool) -> DraftFinding | None:
        draft = self._dates.conclude() or self._prose.conclude()
        if draft is None and not is_reordered:
            draft = self._labels.conclude(enums)
        return draft or self._scales.conclude()

    def _has_only_rare_keys(self) -> bool:
        """Objects that share no common key are maps, and their keys are data."""
        if len(self._path) <= 1 or self._objects.old <= 2:
            return False
        named = (member for step, member in self._members.items() if isinstance(step, str))
        return all(2 * member._presence.old.present <= self._objects.old for member in named)

    def _group_by_type(self, values: list[Json]) -> dict[str, list[Json]]:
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
        elif kind == "string":
            self._observe_strings(old, new, pair)

    def _observe_strings(self, old: list[str], new: list[str], pair: ResultPair) -> None:
        old_amounts = _parse_amounts(old)
        if old_amounts and (new_amounts := _parse_amounts(new)):
            self._scales.observe(old_amounts, new_amounts, pair)
        elif len(old) == len(new) == 1 and old != new and not self._is_volatile:
            self._prose.observe(old[0], new[0], pair)
            if self._path == _TEXT_BLOCK and self._is_a_listing:
                self._observe_list(old[0].splitlines(), new[0].splitlines(), pair)

    def _observe_objects(
        self, old: list[JsonObject], new: list[JsonObject], pair: ResultPair, is_aligned: bool
    ) -> None:
        # The keys at the root are the views, and those of the blocks are their types.
        if not self._is_a_map and self._path not in ((), (BLOCKS,)):
            self._is_a_map = any(
                self._comparer.maps.is_map(self._path, side[0], pair.call.arguments)
                for side in (old, new)
                if side
            )
        objects = ObjectCounts(len(old), len(new))
        if not pair.is_repeat or not all(self._objects):
            self._objects = ObjectCounts(self._objects.old + objects.old, self._objects.new + objects.new)
        old_columns, new_columns = self._group_by_key(old), self._group_by_key(new)
        if not is_aligned and objects.old == objects.new:
            # An unchanged field that tells the records apart shows that they are the same records.
            is_aligned = any(
                values == new_columns.get(step) and len(set(map(repr, values))) == objects.old
                for step, values in old_columns.items()
            )
        for step in old_columns | new_columns:
            old_values, new_values = old_columns.get(step, []), new_columns.get(step, [])
            member = self._get_member(step)
            member._presence.observe(old_values, new_values, pair, objects)
            member.observe(old_values, new_values, pair, is_aligned=is_aligned and step != EACH_VALUE)

    def _group_by_key(self, objects: list[JsonObject]) -> dict[PathStep, list[Json]]:
        columns: dict[PathStep, list[Json]] = {}
        for holder in objects:
            for key, value in holder.items():
                is_named = key in self._members or (is_field_name(key) and self._comparer.fields < MAX_FIELDS)
                columns.setdefault(key if is_named and not self._is_a_map else EACH_VALUE, []).append(value)
        return columns

    def _observe_arrays(self, old: list[list[Json]], new: list[list[Json]], pair: ResultPair) -> None:
        if len(old) == len(new) == 1 and self._path[0] != BLOCKS:
            self._emptiness.observe(old[0], new[0], pair)
            self._observe_list(old[0], new[0], pair)
        old_items = [item for items in old for item in items][:_MOST_ITEMS]
        new_items = [item for items in new for item in items][:_MOST_ITEMS]
        is_aligned = len(old_items) == len(new_items) == 1
        self._get_member(EACH_ITEM).observe(old_items, new_items, pair, is_aligned=is_aligned)

    def _observe_list(self, old: list[Json], new: list[Json], pair: ResultPair) -> None:
        # The text of a result comes in blocks, which are a list only where a tool lists things.
        if self._path != (TEXT,) or self._is_a_listing or not all(isinstance(block, str) for block in old):
            self._pages.observe(old, new, pair)
            self._orders.observe(old, new, pair)

    def _get_member(self, step: PathStep) -> "_FieldNode":
        if step not in self._members:
            self._members[step] = _FieldNode(self._comparer, (*self._path, step), self._name_member(step))
        return self._members[step]

    def _name_member(self, step: PathStep) -> str:
        """The views, the items of a list, and the key that an SDK wraps a value in take their holder's name."""
        if step == EACH_ITEM or not self._path or (*self._path, step) == (STRUCTURED, STRUCTURED):
            return self._name
        return "" if step == EACH_VALUE else str(step)

    def _conclude_type(self) -> DraftFinding | None:
        old, new = self._old_types, self._new_types
        # A field that has always held several types may hold another of them today.
        if not self._retyped.calls or new <= old or (len(old) > 1 and old & new):
            return None
        message = f"type changed from {self._describe_types(old)} to {self._describe_types(new - old)}"
        return DraftFinding("result-retyped", message, self._retyped)

    def _describe_types(self, types: set[str]) -> str:
        names = {"string": "plain text"} if self._path == _TEXT_BLOCK else {}
        return " or ".join(sorted(names.get(kind, kind) for kind in types))

    @cached_property
    def _is_volatile(self) -> bool:
        return self._name != self._comparer.tool and is_volatile(self._name)

    @cached_property
    def _is_a_listing(self) -> bool:
        return not _LISTING_WORDS.isdisjoint(words_of(self._name))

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
        is_the_list = self._is_a_listing or not _LISTING_WORDS.isdisjoint(words_of(self._comparer.tool))
        return PageSizeObserver(is_a_listing=is_the_list)

    @cached_property
    def _emptiness(self) -> EmptinessObserver:
        return EmptinessObserver(self._comparer.tool, self._name, is_of_texts=self._path == (TEXT,))

    @cached_property
    def _orders(self) -> OrderObserver:
        return OrderObserver()


def _parse_amounts(texts: list[str]) -> list[float]:
    """Reads numbers that are written as text, such as "$4.50". Returns none unless all the texts are such."""
    amounts = []
    for text in texts:
        match = _AMOUNT.fullmatch(text)
        if not match:
            return []
        amounts.append(float(match[1]))
    return amounts


def _find_enums(schema: Json) -> Iterator[list[Json]]:
    if isinstance(schema, dict):
        if isinstance(schema.get("enum"), list):
            yield schema["enum"]
        yield from _find_enums(list(schema.values()))
    elif isinstance(schema, list):
        for member in schema:
            yield from _find_enums(member)
