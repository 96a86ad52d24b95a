"""Guesses which added field takes the value of a removed one, under another name or in another object."""

from collections import Counter
from collections.abc import Container, Iterator

from mcpver.diff.conversions.casts import find_operations
from mcpver.diff.conversions.enum_values import find_boolean_meanings, find_mentioned_value, pair_values
from mcpver.diff.conversions.evidence import holds_json_text
from mcpver.diff.conversions.schema_field import SCALAR_TYPES, SchemaField
from mcpver.diff.conversions.suggestion import FieldPair
from mcpver.diff.conversions.switches import pair_exclusive_switches
from mcpver.diff.renames.parameters import guess_matches
from mcpver.diff.wording.terms import dice_similarity, extract_name_terms, extract_terms, find_opposites
from mcpver.migrations.units import find_unit
from mcpver.schema.diff.change_collector import PropertyProfile
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import encode_json
from mcpver.support.words import split_words

# Below this, two properties share little more than a topic.
_MIN_CONFIDENCE = 0.6
_MIN_SHARED_TEXT = 0.4
_SAME_TEXT = 0.8
# Recursive schemas have no end, and ones that share definitions have very many paths.
MAX_DEPTH = 8
MAX_FIELDS = 2_000
_MAX_RIVALS = 50
# Many objects have a property of one of these names, each with its own meaning.
_COMMON_NAMES = frozenset({"id", "name", "type", "kind", "key", "value", "url", "title", "status", "count"})
_ANY_TYPE = frozenset({"any"})


def is_in_use(field: SchemaField, paired: list[SchemaField], reached: Container[FieldPath] = ()) -> bool:
    """Whether the field, or something inside it, has a partner."""
    if any(member.path in reached for member in field.members.values()):
        return True
    return any(other.path[: len(field.path)] == field.path for other in paired)


def find_main_member(old: SchemaField, new: SchemaField) -> SchemaField | None:
    """Recognises `hook.url` as `hook`, where `hook` was a string or an object that needs only its `url`."""
    if not new.types <= SCALAR_TYPES or old.types != new.types | {"object"} or holds_json_text(new):
        return None
    required = [member for member in old.members.values() if member.is_required]
    return required[0] if len(required) == 1 and required[0].types == new.types else None


def guess_field_successors(
    removed: list[SchemaField], added: list[FieldPair], reached: Container[FieldPath]
) -> list[FieldPair]:
    """Pairs removed fields with added ones.

    Each of `added` is a new field, with the path that it would have had in the old schema. The new paths in
    `reached` have a predecessor already.
    """
    if not removed or not added:
        return []
    pairs = _pair_moved_fields(removed, [pair.new for pair in added], reached)
    for parent in dict.fromkeys(field.path[:-1] for field in removed):
        for find_pairs in (_pair_sure_switches, _pair_renamed_fields, _pair_by_values, _pair_switches):
            old_paired, new_paired = [pair.old for pair in pairs], [pair.new for pair in pairs]
            olds = [f for f in removed if f.path[:-1] == parent and not is_in_use(f, old_paired)]
            news = [p.new for p in added if p.old.path[:-1] == parent and not is_in_use(p.new, new_paired)]
            pairs += find_pairs(olds, news)
    return pairs


def _pair_moved_fields(
    removed: list[SchemaField], added: list[SchemaField], reached: Container[FieldPath]
) -> list[FieldPair]:
    """Pairs the fields that kept their name in another object, such as `city` and `address.city`."""
    olds = [field for top in removed for field in _list_with_members(top)]
    news = [field for top in added for field in _list_with_members(top) if field.path not in reached]
    old_index, new_index = _index_by_spelling(olds), _index_by_spelling(news)
    renamed_objects = {
        p.old.path for p in _pair_renamed_fields(removed, added) if p.old.members and p.new.members
    }
    pairs: list[FieldPair] = []
    for spelling, (old, *rivals) in old_index.items():
        if rivals or len(new_index.get(spelling, ())) != 1:
            continue
        new = new_index[spelling][0]
        is_taken = any(_overlap(old, pair.old) or _overlap(new, pair.new) for pair in pairs)
        moves_with_parent = any(old.path[:end] in renamed_objects for end in range(1, len(old.path)))
        if old.path[:-1] != new.path[:-1] and not is_taken and not moves_with_parent and _can_hold(old, new):
            pairs.append(FieldPair(old, new, is_moved=True))
    group_sizes = Counter((pair.old.path[:-1], pair.new.path[:-1]) for pair in pairs)
    return [
        pair._replace(doubt=_doubt_move(pair, group_sizes[pair.old.path[:-1], pair.new.path[:-1]]))
        for pair in pairs
    ]


def _list_with_members(top: SchemaField) -> list[SchemaField]:
    fields = [top]
    for field in fields:
        if len(field.path) < min(len(top.path) + 3, MAX_DEPTH) and len(fields) < MAX_FIELDS:
            fields += field.members.values()
    return fields


def _index_by_spelling(fields: list[SchemaField]) -> dict[str, list[SchemaField]]:
    """Lists each field under its name, and under its name with that of its object in front."""
    index: dict[str, list[SchemaField]] = {}
    for field in fields:
        spelling = "".join(field.words)
        if len(field.path) > 1 and isinstance(field.path[-2], str):
            index.setdefault("".join(split_words(field.path[-2])) + spelling, []).append(field)
        index.setdefault(spelling, []).append(field)
    return index


def _overlap(left: SchemaField, right: SchemaField) -> bool:
    return all(a == b for a, b in zip(left.path, right.path, strict=False))


def _can_hold(old: SchemaField, new: SchemaField) -> bool:
    return not old.types.isdisjoint(new.types) or bool(find_operations(old, new, is_result=False))


def _doubt_move(pair: FieldPair, group_size: int) -> str:
    """`group_size` counts the fields that make the same move."""
    old, new = pair.old, pair.new
    old_words, new_words = set(split_words(old.place)), set(split_words(new.place))
    doubt = f"only its name says that {new.place} is what {old.place} was"
    if find_opposites(old_words - new_words, new_words - old_words) or _name_other_objects(old, new):
        return doubt
    if old_words == new_words or group_size > 1 or _compare_texts(old, new) >= _MIN_SHARED_TEXT:
        return ""
    is_one_step = abs(len(old.path) - len(new.path)) == 1
    return (
        "" if is_one_step and not (old.text or new.text) and old.name.lower() not in _COMMON_NAMES else doubt
    )


def _name_other_objects(old: SchemaField, new: SchemaField) -> bool:
    """Recognises `billing.city` beside `shipping.city`, where neither object is inside the other."""
    old_objects, new_objects = set(old.path[:-1]), set(new.path[:-1])
    are_unrelated = bool(old_objects - new_objects) and bool(new_objects - old_objects)
    return are_unrelated and _compare_texts(old, new) < _SAME_TEXT


def _pair_renamed_fields(removed: list[SchemaField], added: list[SchemaField]) -> Iterator[FieldPair]:
    """Pairs the fields of one object as a comparison does, but lets a cast make up for another type."""
    old_by_name = {field.name: field for field in removed}
    new_by_name = {field.name: field for field in added}
    profiles = [[_make_profile(field) for field in fields.values()] for fields in (old_by_name, new_by_name)]
    for old_name, new_name, confidence in guess_matches(*profiles):
        old, new = old_by_name[old_name], new_by_name[new_name]
        if not _can_hold(old, new):
            continue
        is_sure = confidence >= _MIN_CONFIDENCE and (old.types & new.types or _names_agree(old, new))
        if is_sure or _is_named_in_text(old, new) or _has_same_values(old, new):
            yield FieldPair(old, new, is_moved=True)
        else:
            yield FieldPair(old, new, True, f"it is only a weak guess that {old.place} is now {new.place}")


def _make_profile(field: SchemaField) -> PropertyProfile:
    members = [*field.members, *field.items.members, *(str(value).lower() for value in field.choices)]
    # A name keeps its meaning when its unit changes.
    words = [word for word in field.words if find_unit(word) is None]
    return PropertyProfile(
        name=field.name,
        description=field.text or " ".join(words if words != field.words else ()),
        types=_ANY_TYPE,
        required=field.is_required,
        members=frozenset(map(encode_json, members)),
    )


def _names_agree(old: SchemaField, new: SchemaField) -> bool:
    """A new type and a new name together are often another thing: `issue_number` is not `issue_id`."""
    old_terms, new_terms = set(extract_name_terms(old.name)), set(extract_name_terms(new.name))
    return old_terms <= new_terms or new_terms <= old_terms or _compare_texts(old, new) >= _SAME_TEXT


def _compare_texts(old: SchemaField, new: SchemaField) -> float:
    return dice_similarity(frozenset(extract_terms(old.text)), frozenset(extract_terms(new.text)))


def _pair_by_values(removed: list[SchemaField], added: list[SchemaField]) -> list[FieldPair]:
    """Pairs the fields whose names differ, but whose values or descriptions leave only one choice."""
    found = [
        FieldPair(old, new, is_moved=True)
        for old in removed[:_MAX_RIVALS]
        for new in added[:_MAX_RIVALS]
        if _has_same_values(old, new) or (_is_named_in_text(old, new) and _can_hold(old, new))
    ]
    counts = Counter(field for pair in found for field in (pair.old, pair.new))
    return [pair for pair in found if counts[pair.old] == counts[pair.new] == 1]


def _pair_sure_switches(removed: list[SchemaField], added: list[SchemaField]) -> list[FieldPair]:
    return pair_exclusive_switches(removed[:_MAX_RIVALS], added[:_MAX_RIVALS])


def _pair_switches(removed: list[SchemaField], added: list[SchemaField]) -> list[FieldPair]:
    """Pairs a boolean such as `only_errors` with the one enum that has a value from its name."""
    pairs = []
    for old in removed[:_MAX_RIVALS]:
        enums = [
            new for new in added[:_MAX_RIVALS] if old.types == {"boolean"} and find_mentioned_value(old, new)
        ]
        if len(enums) == 1:
            doubt = f"only its name says that {old.place} is now a value of {enums[0].place}"
            pairs.append(FieldPair(old, enums[0], is_moved=True, doubt=doubt))
    return pairs


def _has_same_values(old: SchemaField, new: SchemaField) -> bool:
    if old.types == {"boolean"}:
        return find_boolean_meanings(old, new) is not None
    if new.types == {"boolean"}:
        return find_boolean_meanings(new, old) is not None
    if len(old.choices) < 3 or not old.types == new.types == {"string"}:
        return False
    is_related = _compare_texts(old, new) > 0 or not set(old.words).isdisjoint(new.words)
    return is_related and len(pair_values(old.choices, new.choices)) == len(set(old.choices))


def _is_named_in_text(old: SchemaField, new: SchemaField) -> bool:
    """Recognises `run_id` in a `resource_id` that is described as "a workflow run ID"."""
    if len(old.words) < 2 or old.words[-1:] != new.words[-1:]:
        return False
    return new.is_narrowed and f" {' '.join(old.words)} " in f" {' '.join(split_words(new.text))} "
