"""Which item of a new list is the same record as a recorded one. A wrong match could misdirect a write."""

from collections.abc import Iterator

from mcpver.replay.field_kinds import detect_date_format, is_an_id, is_volatile
from mcpver.support.json_value import Json, JsonObject, as_object, encode_json


def match_records(old: list[Json], new: list[Json]) -> Iterator[tuple[Json, Json]]:
    """Each old item with its new one, or with None."""
    if old == new or (len(old) == len(new) == 1 and not isinstance(old[0], dict)):
        yield from zip(old, new, strict=True)
        return
    old_ids, new_ids = ([_identity(item) for item in side] for side in (old, new))
    by_id, taken = dict(zip(new_ids, new, strict=True)), set(old_ids) - {None}
    if all(identity in by_id and identity in taken for identity in old_ids):
        yield from zip(old, map(by_id.get, old_ids), strict=True)
        return
    before, after = ([_content(item) for item in side] for side in (old, new))
    changed = _changed_fields(before, after)
    fields = {key for content in before for key in content} - changed.keys()
    old_keys, new_keys = (
        [encode_json({key: content[key] for key in content if key in fields}) for content in side]
        for side in (before, after)
    )
    twins = dict(zip(new_keys, new, strict=True))
    are_told_apart = len(set(old_keys)) == len(old) > 1 and len(twins) == len(new)
    if are_told_apart and not changed and twins.keys() >= set(old_keys):
        # The same records under other ids, even where the two ranges of ids overlap.
        yield from zip(old, map(twins.get, old_keys), strict=True)
        return
    fresh = {
        key: item for key, item, identity in zip(new_keys, new, new_ids, strict=True) if identity not in taken
    }
    # One field may be what the server changed. Where that is all that told them apart, these are other records.
    others = sum(not detect_date_format(example) for example in changed.values())
    is_plausible = others == 0 or (others == 1 and (are_told_apart or (len(old) == 1 and len(fields) > 1)))
    are_all_new = taken.isdisjoint(by_id)
    for index, item in enumerate(old):
        if old_ids[index] in taken and old_ids[index] in by_id:
            yield item, by_id[old_ids[index]]
        elif are_told_apart and not changed:
            yield item, fresh.get(old_keys[index])
        else:
            is_in_place = index < len(new) and new_keys[index] == old_keys[index]
            yield item, new[index] if are_all_new and is_plausible and is_in_place else None


def _identity(item: Json) -> Json:
    if not isinstance(item, dict):
        return item if is_an_id(item, "") or isinstance(item, int) else None
    return next((item[key] for key in ("id", *item) if key in item and is_an_id(item[key], key)), None)


def _content(item: Json) -> JsonObject:
    """What of a record does not differ from run to run."""
    return {
        key: value
        for key, value in as_object(item).items()
        if not (is_volatile(key) or isinstance(value, dict | list) or is_an_id(value, key))
    }


def _changed_fields(before: list[JsonObject], after: list[JsonObject]) -> JsonObject:
    """Those that have no value in common, each with one of its values."""
    old_values, new_values = (
        {pair for content in side for pair in content.items()} for side in (before, after)
    )
    shared = {key for key, _ in old_values & new_values}
    return {key: value for key, value in old_values if key not in shared}
