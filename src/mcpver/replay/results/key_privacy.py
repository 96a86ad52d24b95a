"""Decides which object keys a report may show, because a key can be data, such as a customer's name.

A key is shown only if a definition declares it, or if it recurs across records or different calls.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from mcpver.replay.field_kinds import is_field_name
from mcpver.replay.recorded_call import RecordedCall
from mcpver.replay.results.outcome import BLOCKS, STRUCTURED, TEXT
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json, JsonObject, as_object, encode_json

_ARGUMENTS = "arguments"
# The views of a result, and the keys that the protocol declares for content blocks.
_PROTOCOL_KEYS = frozenset(
    {STRUCTURED, TEXT, BLOCKS, "image", "audio", "resource", "resource_link"}
    | {"type", "data", "mimeType", "uri", "blob", "annotations", "_meta"}
)
# Keys beyond these limits are not counted, and so stay hidden.
_MOST_PLACES = 200_000
_MOST_ITEMS = 2_000


class _KeyNode:
    """One key, or the items of one list, in all the calls of a tool."""

    __slots__ = ("children", "first_call", "recurs")

    def __init__(self, first_call: int) -> None:
        self.first_call = first_call
        self.recurs = False
        self.children: dict[PathStep, _KeyNode] = {}

    def follow(self, step: PathStep) -> list["_KeyNode"]:
        if step == EACH_VALUE:
            return list(self.children.values())
        return [self.children[step]] if step in self.children else []


class KeyPrivacy:
    """Counts how often each key recurs, and masks the keys in a path that may be data."""

    def __init__(self, tools: Mapping[str, JsonObject], old_tools: Mapping[str, JsonObject]) -> None:
        """`old_tools` are those of the baseline, and empty if there is none."""
        self._tools, self._old_tools = tools, old_tools
        self._roots: dict[str, _KeyNode] = {}
        self._place_count = 0

    def count_arguments(self, call: RecordedCall, arguments: JsonObject) -> None:
        """Counts the keys of a call's arguments."""
        self.count_results(call, {_ARGUMENTS: arguments})

    def count_results(self, call: RecordedCall, result: JsonObject) -> None:
        """Count the keys of a call's result, given by view. The same call made again adds no evidence."""
        call_id = hash(encode_json(call.arguments))
        root = self._roots.setdefault(call.name, _KeyNode(call_id))
        self._count(root, [result], call_id)

    def mask_argument_path(self, tool: str, path: FieldPath) -> FieldPath:
        """Puts a wildcard in place of each key of the arguments that may be data."""
        masked = self.mask_result_path(tool, (_ARGUMENTS, *path))[1:]
        if tool in self._old_tools:
            return masked
        # The definition that the call was made for is unknown, and its parameters are what the call sent.
        return (*path[:1], *masked[1:])

    def mask_result_path(self, tool: str, path: FieldPath) -> FieldPath:
        """Put a wildcard in place of each key that may be data."""
        masked: list[PathStep] = []
        places = [self._roots[tool]] if tool in self._roots else []
        for step in path:
            places = [child for place in places for child in place.follow(step)]
            # Below a wildcard there are several places: one for each record of a map.
            recurs = len(places) > 1 or any(place.recurs for place in places)
            is_shown = not isinstance(step, str) or recurs or step in self._declared_keys
            masked.append(step if is_shown else EACH_VALUE)
        return tuple(masked)

    @cached_property
    def _declared_keys(self) -> frozenset[str]:
        tools = (*self._tools.values(), *self._old_tools.values())
        schemas = (tool.get(key) for tool in tools for key in ("inputSchema", "outputSchema"))
        return _PROTOCOL_KEYS.union(_find_declared_keys(schemas))

    def _count(self, place: _KeyNode, values: list[Json], call_id: int) -> None:
        for step, members in _group_members(values).items():
            child = place.children.get(step)
            if child is None:
                if self._place_count >= _MOST_PLACES:
                    continue
                self._place_count += 1
                child = place.children[step] = _KeyNode(call_id)
            if len(members) > 1 or child.first_call != call_id:
                child.recurs = True
            if containers := [member for member in members if isinstance(member, dict | list)]:
                self._count(child, containers, call_id)


def _group_members(containers: list[Json]) -> dict[PathStep, list[Json]]:
    members: dict[PathStep, list[Json]] = {}
    for container in containers[:_MOST_ITEMS]:
        if isinstance(container, list):
            members.setdefault(EACH_ITEM, []).extend(container[:_MOST_ITEMS])
            continue
        for key, value in container.items():
            members.setdefault(key if is_field_name(key) else EACH_VALUE, []).append(value)
    return members


def _find_declared_keys(schemas: Iterable[Json]) -> Iterator[str]:
    for schema in schemas:
        if isinstance(schema, list):
            yield from _find_declared_keys(schema)
        elif isinstance(schema, dict):
            yield from as_object(schema.get("properties"))
            if isinstance(schema.get("required"), list):
                yield from (name for name in schema["required"] if isinstance(name, str))
            yield from _find_declared_keys(schema.values())
