"""The exact comparison, which compares every value except those that were redacted."""

from collections.abc import Iterator
from typing import NamedTuple

from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.replay.results.map_detection import MapDetector, mask_data_keys
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath
from mcpver.support.json_value import Json, JsonObject, same_json
from mcpver.support.secrets.credentials import REDACTED

_MOST_FINDINGS = 2_000


class _Difference(NamedTuple):
    path: FieldPath
    message: str
    old: Json
    new: Json


class ExactComparer:
    """Compares the results of one tool value by value."""

    def __init__(self, output_schema: Json) -> None:
        self._maps = MapDetector(output_schema)
        self._evidence: dict[tuple[FieldPath, str], CallEvidence] = {}

    def observe(self, pair: ResultPair) -> None:
        """Notes the differences in one call, each kind once."""
        differences = {
            (mask_data_keys(difference.path), difference.message): difference
            for difference in self._compare(pair.old, pair.new, (), pair.call.arguments)
        }
        for key, difference in differences.items():
            has_room = key in self._evidence or len(self._evidence) < _MOST_FINDINGS
            evidence = self._evidence.setdefault(key if has_room else ((), "differs"), CallEvidence())
            evidence.add_pair(pair, difference.old, difference.new)

    def list_drafts(self) -> list[DraftFinding]:
        """Lists the differences of all the calls so far."""
        return [
            DraftFinding("result-differs", message, evidence, path)
            for (path, message), evidence in self._evidence.items()
        ]

    def _compare(self, old: Json, new: Json, path: FieldPath, arguments: JsonObject) -> Iterator[_Difference]:
        if isinstance(old, dict) and isinstance(new, dict):
            is_a_map = bool(path) and any(self._maps.is_map(path, side, arguments) for side in (old, new))
            for key in old | new:
                inner = (*path, EACH_VALUE if is_a_map else key)
                if key not in new:
                    yield _Difference(inner, "is gone", old[key], None)
                elif key not in old:
                    yield _Difference(inner, "is new", None, new[key])
                else:
                    yield from self._compare(old[key], new[key], inner, arguments)
        elif isinstance(old, list) and isinstance(new, list):
            if len(old) != len(new):
                yield _Difference(path, "has another length", len(old), len(new))
            for old_item, new_item in zip(old, new, strict=False):
                yield from self._compare(old_item, new_item, (*path, EACH_ITEM), arguments)
        elif not (isinstance(old, str) and REDACTED in old) and not same_json(old, new):
            yield _Difference(path, "has another value", old, new)
