"""Shows an old and a new definition side by side: a row for each key, with the differences marked."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby, zip_longest
from typing import NamedTuple

from mcpver.diff.wording.alignment import find_differences
from mcpver.render.definitions import DefinitionPair
from mcpver.render.html.frame import show_text
from mcpver.render.html.texts import pair_sentences
from mcpver.support.json_value import Json, JsonObject, encode_json, normalise_numbers, same_json
from mcpver.support.phrasing import plural

_PROSE_KEYS = ("description", "instructions")
_FIRST_KEYS = ("name", "uri", "uriTemplate", "title", "type", "description")
# The style sheet indents this many levels.
_MAX_INDENT = 9
_MIN_FOLDED_ROWS = 3
# Stands for a key or an item that one side does not have, since None is a JSON value.
_ABSENT: Json = object()


class _Row(NamedTuple):
    """One line of the table. `key`, `old` and `new` are markup."""

    depth: int
    key: str
    old: str = ""
    new: str = ""
    is_edited: bool = False
    # It is unchanged, but says where an edit is.
    leads_to_edit: bool = False


class _Member(NamedTuple):
    """A key of an object or an item of a list, on both sides."""

    old_key: str
    new_key: str
    old: Json
    new: Json


def render_definitions(pair: DefinitionPair, titles: tuple[str, str], *, is_open: bool) -> str:
    """Writes the table of a pair. `titles` name the old and the new side."""
    old, new = (_ABSENT if side is None else _as_members(side) for side in (pair.old, pair.new))
    renamed = {path.rsplit(".")[-1]: new_path.rsplit(".")[-1] for path, new_path in pair.params.items()}
    rows = [row for member in _pair_members(old, new, {}) for row in _list_rows(member, 0, renamed)]
    sides = [side for side in ("old", "new") if getattr(pair, side) is not None]
    if len(sides) == 2:
        label, style = f"Definition, compared with {pair.successor}" if pair.successor else "Definition", ""
        heading = _render_row(_Row(0, "", *titles), sides, "row titles")
    else:
        label, style, heading = f"{sides[0].capitalize()} definition", " one-sided", ""
    if pair.only_for:
        label += f", for {pair.only_for}"
    return (
        f'<details class="definitions{style}"{" open" if is_open else ""}>'
        f"<summary>{show_text(label)}</summary>{heading}{''.join(_fold_unchanged(rows, sides))}</details>"
    )


def _as_members(definition: Json) -> JsonObject:
    """A server may list anything, also something that is no object."""
    return definition if isinstance(definition, dict) and definition else {"(entry)": definition}


def _fold_unchanged(rows: list[_Row], sides: list[str]) -> Iterator[str]:
    for is_shown, group in groupby(rows, lambda row: row.is_edited or row.leads_to_edit):
        lines = [_render_row(row, sides, "row edited" if row.is_edited else "row") for row in group]
        if is_shown or len(lines) < _MIN_FOLDED_ROWS:
            yield from lines
        else:
            yield f"<details><summary>{plural(len(lines), 'unchanged line')}</summary>{''.join(lines)}</details>"


def _render_row(row: _Row, sides: list[str], style: str) -> str:
    cells = "".join(f'<div class="{side}">{getattr(row, side)}</div>' for side in sides)
    return (
        f'<div class="{style}"><div class="key d{min(row.depth, _MAX_INDENT)}">{row.key}</div>{cells}</div>'
    )


def _list_rows(member: _Member, depth: int, renamed: Mapping[str, str]) -> list[_Row]:
    old, new = member.old, member.new
    present = [side for side in (old, new) if side is not _ABSENT]
    if not any(map(_has_members, present)):
        return _list_value_rows(member, depth)
    if not _are_alike(present):
        gone, came = member._replace(new=_ABSENT), member._replace(old=_ABSENT)
        return _list_rows(gone, depth, renamed) + _list_rows(came, depth, renamed)
    members = _pair_members(old, new, renamed if member.new_key == "properties" else {})
    rows = [row for inner in members for row in _list_rows(inner, depth + 1, renamed)]
    is_edited = len(present) == 1 or member.old_key != member.new_key
    leads_to_edit = any(row.is_edited for row in rows)
    return [_Row(depth, _mark_key(member), is_edited=is_edited, leads_to_edit=leads_to_edit), *rows]


def _has_members(value: Json) -> bool:
    """A list of plain values fits on one row."""
    if isinstance(value, list):
        return any(isinstance(item, dict | list) for item in value)
    return isinstance(value, dict) and bool(value)


def _are_alike(values: list[Json]) -> bool:
    return all(isinstance(one, dict) for one in values) or all(isinstance(one, list) for one in values)


def _pair_members(old: Json, new: Json, renamed: Mapping[str, str]) -> Iterator[_Member]:
    if isinstance(old, list) or isinstance(new, list):
        return _pair_items([] if old is _ABSENT else old, [] if new is _ABSENT else new)
    return _pair_keys({} if old is _ABSENT else old, {} if new is _ABSENT else new, renamed)


def _pair_keys(old: JsonObject, new: JsonObject, renamed: Mapping[str, str]) -> Iterator[_Member]:
    old_keys = {
        renamed[key]: key
        for key in old
        if key not in new and renamed.get(key) in new and renamed[key] not in old
    }
    taken = set(old_keys.values())
    for key in sorted(old | new, key=_rank_key):
        if key not in taken:
            old_key = old_keys.get(key, key)
            yield _Member(old_key, key, old.get(old_key, _ABSENT), new.get(key, _ABSENT))


def _rank_key(key: str) -> tuple[int, str]:
    return _FIRST_KEYS.index(key) if key in _FIRST_KEYS else len(_FIRST_KEYS), key


def _pair_items(old: list[Json], new: list[Json]) -> Iterator[_Member]:
    """Equal items are paired with each other, and those between them by their position."""
    pairs: list[tuple[Json, Json]] = []
    old_position = new_position = 0
    for stretch in find_differences(list(map(_identify, old)), list(map(_identify, new))):
        pairs += zip(
            old[old_position : stretch.old_start], new[new_position : stretch.new_start], strict=True
        )
        old_position, new_position = stretch.old_end, stretch.new_end
        gone, came = old[stretch.old_start : old_position], new[stretch.new_start : new_position]
        pairs += zip_longest(gone, came, fillvalue=_ABSENT)
    pairs += zip(old[old_position:], new[new_position:], strict=True)
    return (_Member("•", "•", *pair) for pair in pairs)


def _identify(value: Json) -> str:
    return encode_json(normalise_numbers(value)).decode()


def _mark_key(member: _Member) -> str:
    old, new = show_text(member.old_key), show_text(member.new_key)
    if member.old is _ABSENT:
        return f"<ins>{new}</ins>"
    if member.new is _ABSENT:
        return f"<del>{old}</del>"
    return new if member.old_key == member.new_key else f"<del>{old}</del> → <ins>{new}</ins>"


def _list_value_rows(member: _Member, depth: int) -> list[_Row]:
    key, old, new = _mark_key(member), member.old, member.new
    is_prose = member.new_key in _PROSE_KEYS
    if old is _ABSENT or new is _ABSENT or same_json(old, new):
        is_edited = old is _ABSENT or new is _ABSENT or member.old_key != member.new_key
        return [_Row(depth, key, _show_value(old, is_prose), _show_value(new, is_prose), is_edited)]
    if isinstance(old, list) and isinstance(new, list):
        return [_Row(depth, key, _mark_items(old, new, "del"), _mark_items(new, old, "ins"), is_edited=True)]
    if is_prose and isinstance(old, str) and isinstance(new, str):
        first, *others = [_Row(depth, "", *sentences) for sentences in pair_sentences(old, new)] or [
            _Row(0, "")
        ]
        if any(row.is_edited for row in (first, *others)):
            return [first._replace(key=key, leads_to_edit=True), *others]
    return [
        _Row(depth, key, f"<del>{_show_json(old)}</del>", f"<ins>{_show_json(new)}</ins>", is_edited=True)
    ]


def _mark_items(items: list[Json], others: list[Json], tag: str) -> str:
    known = set(map(_identify, others))
    shown = (
        _show_json(one) if _identify(one) in known else f"<{tag}>{_show_json(one)}</{tag}>" for one in items
    )
    return f"[{', '.join(shown)}]"


def _show_value(value: Json, is_prose: bool) -> str:
    if value is _ABSENT:
        return ""
    return show_text(value) if is_prose and isinstance(value, str) and value.strip() else _show_json(value)


def _show_json(value: Json) -> str:
    return show_text(json.dumps(value, ensure_ascii=False)).replace("&quot;", '"')
