"""Finds the item of a new list that is the same record as a recorded one. A wrong match could misdirect a
write.
"""

from collections.abc import Iterable

from mcpver.replay.field_kinds import detect_date_format, is_an_id, is_volatile
from mcpver.support.json_value import Json, JsonObject, as_object, encode_json


def match_records(old: list[Json], new: list[Json]) -> Iterable[tuple[Json, Json]]:
    """Pairs each old item with its new one, or with None. It goes by id, then by content, then by position."""
    if old == new or (len(old) == len(new) == 1 and not isinstance(old[0], dict)):
        return zip(old, new, strict=True)
    old_ids, new_ids = list(map(_find_id, old)), list(map(_find_id, new))
    new_by_id = dict(zip(new_ids, new, strict=True))
    new_by_id.pop(None, None)
    if all(old_id in new_by_id for old_id in old_ids):
        return zip(old, map(new_by_id.get, old_ids), strict=True)
    contents = _RecordContents(old, new)
    new_by_content = dict(zip(contents.new, new, strict=True))
    if contents.identify_records and new_by_content.keys() >= set(contents.old):
        # The same records under other ids, even where the two ranges of ids overlap.
        return zip(old, map(new_by_content.get, contents.old), strict=True)

    kept_ids = new_by_id.keys() & old_ids
    unclaimed = {
        contents.new[index]: item for index, item in enumerate(new) if new_ids[index] not in kept_ids
    }
    may_use_position = not kept_ids and contents.may_be_same_records
    pairs = []
    for index, item in enumerate(old):
        content, match = contents.old[index], None
        if old_ids[index] in kept_ids:
            match = new_by_id[old_ids[index]]
        elif contents.identify_records:
            match = unclaimed.get(content)
        elif may_use_position and index < len(new) and contents.new[index] == content:
            match = new[index]
        pairs.append((item, match))
    return pairs


class _RecordContents:
    """What the records of two lists hold, without ids, times, and the fields that changed in every record."""

    def __init__(self, old: list[Json], new: list[Json]) -> None:
        old_fields, new_fields = list(map(_select_stable_fields, old)), list(map(_select_stable_fields, new))
        changed = _find_changed_fields(old_fields, new_fields)
        unchanged = {key for fields in old_fields for key in fields} - changed.keys()
        self.old = [_encode_fields(fields, unchanged) for fields in old_fields]
        self.new = [_encode_fields(fields, unchanged) for fields in new_fields]
        are_distinct = len(set(self.old)) == len(old) > 1 and len(set(self.new)) == len(new)
        self.identify_records = are_distinct and not changed
        # The server may have changed one field. If that is all that told them apart, these are other records.
        changes = sum(not detect_date_format(example) for example in changed.values())
        has_other_fields = are_distinct or (len(old) == 1 and len(unchanged) > 1)
        self.may_be_same_records = changes == 0 or (changes == 1 and has_other_fields)


def _encode_fields(fields: JsonObject, wanted: set[str]) -> bytes:
    return encode_json({key: value for key, value in fields.items() if key in wanted})


def _find_id(item: Json) -> Json:
    if not isinstance(item, dict):
        return item if is_an_id(item, "") or isinstance(item, int) else None
    return next((item[key] for key in ("id", *item) if key in item and is_an_id(item[key], key)), None)


def _select_stable_fields(item: Json) -> JsonObject:
    """What of a record does not differ from run to run."""
    return {
        key: value
        for key, value in as_object(item).items()
        if not (is_volatile(key) or isinstance(value, dict | list) or is_an_id(value, key))
    }


def _find_changed_fields(old: list[JsonObject], new: list[JsonObject]) -> JsonObject:
    """Finds the fields whose old and new values have none in common, each with one old value."""
    old_values = {pair for fields in old for pair in fields.items()}
    new_values = {pair for fields in new for pair in fields.items()}
    shared = {key for key, _ in old_values & new_values}
    return {key: value for key, value in old_values if key not in shared}
