"""The exact comparison: every value, but for what was redacted."""

from collections.abc import Iterator

from mcpver.replay.results.evidence import CallEvidence, DraftFinding, ResultPair
from mcpver.replay.results.map_detection import MapDetector, mask_data_keys
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath
from mcpver.support.json_value import Json, JsonObject, same_json
from mcpver.support.secrets.credentials import REDACTED

_MOST_CAUSES = 2_000


class ExactComparer:
    def __init__(self, output_schema: Json) -> None:
        self._maps = MapDetector(output_schema)
        self._seen: dict[tuple[FieldPath, str], CallEvidence] = {}

    def observe(self, pair: ResultPair) -> None:
        found = {
            (mask_data_keys(path), message): values
            for path, message, *values in self._differences(pair.old, pair.new, (), pair.call.arguments)
        }
        for (path, message), (old, new) in found.items():
            key = (
                (path, message)
                if (path, message) in self._seen or len(self._seen) < _MOST_CAUSES
                else ((), "differs")
            )
            self._seen.setdefault(key, CallEvidence()).add_pair(pair, old, new)

    def list_drafts(self) -> list[DraftFinding]:
        return [
            DraftFinding("result-differs", message, seen, path)
            for (path, message), seen in self._seen.items()
        ]

    def _differences(
        self, old: Json, new: Json, path: FieldPath, arguments: JsonObject
    ) -> Iterator[tuple[FieldPath, str, Json, Json]]:
        if isinstance(old, dict) and isinstance(new, dict):
            has_data_keys = bool(path) and any(self._maps.has(path, side, arguments) for side in (old, new))
            for key in old | new:
                inner = (*path, EACH_VALUE if has_data_keys else key)
                if key in old and key in new:
                    yield from self._differences(old[key], new[key], inner, arguments)
                else:
                    yield inner, "is gone" if key in old else "is new", old.get(key), new.get(key)
        elif isinstance(old, list) and isinstance(new, list):
            if len(old) != len(new):
                yield path, "has another length", len(old), len(new)
            for before, after in zip(old, new, strict=False):
                yield from self._differences(before, after, (*path, EACH_ITEM), arguments)
        elif not (isinstance(old, str) and REDACTED in old) and not same_json(old, new):
            yield path, "has another value", old, new
