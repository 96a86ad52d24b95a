"""Turns the arguments of a call from the caller's names into the server's."""

from collections.abc import Container, Iterable, Iterator
from itertools import groupby
from typing import TypeAlias

from msgspec import Struct

from mcpver.rewrite.unquoted_paths import format_step, parse_unquoted_path
from mcpver.support.errors import McpverError
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, FieldPath, PathStep
from mcpver.support.json_value import Json, JsonObject, same_json

_WILDCARDS = frozenset({EACH_ITEM, EACH_VALUE})
_ABSENT = object()


class RefusedError(Exception):
    """The call cannot be forwarded. The text is for the caller."""


class ArgumentMove(Struct, frozen=True):
    """One renamed parameter: in each object at `parents`, the value at `old` belongs at `new`."""

    # The two paths, as they were declared.
    declared_old: str
    declared_new: str
    parents: FieldPath
    # Property names only: a value cannot move into or out of a list.
    old: tuple[str, ...]
    new: tuple[str, ...]
    # The caller may not use the server's name.
    is_exclusive: bool


# Outermost first. The moves of one level happen at once, so two names can swap.
MoveLevels: TypeAlias = tuple[tuple[ArgumentMove, ...], ...]


def plan_moves(params: dict[str, str], exclusive: Container[str] = ()) -> MoveLevels:
    """Turns a map of old paths to new paths into moves, grouped by depth.

    For the old paths in `exclusive`, a call that uses the new path is refused.
    """
    levels: list[tuple[ArgumentMove, ...]] = []
    for _, old_paths in groupby(sorted(params, key=_count_steps), key=_count_steps):
        moves = [_plan_move(old, params[old], levels, is_exclusive=old in exclusive) for old in old_paths]
        level = tuple(move for move in moves if move.old != move.new)
        if level:
            levels.append(level)
    return tuple(levels)


def _count_steps(path: str) -> int:
    return len(parse_unquoted_path(path))


def _plan_move(
    declared_old: str, declared_new: str, outer_levels: list[tuple[ArgumentMove, ...]], *, is_exclusive: bool
) -> ArgumentMove:
    old, new = parse_unquoted_path(declared_old), parse_unquoted_path(declared_new)
    # A nested name may be declared under its parent's old name, or its new one.
    old = find_destination(old[:-1], outer_levels) + old[-1:]
    new = find_destination(new[:-1], outer_levels) + new[-1:]
    shared = 0
    while shared < min(len(old), len(new)) - 1 and old[shared] == new[shared]:
        shared += 1
    if not _WILDCARDS.isdisjoint(old[shared:] + new[shared:]):
        raise McpverError(
            f"{declared_old} cannot be forwarded as {declared_new}, because it would enter or leave a list; "
            'correct the map, or set mode = "error"'
        )
    return ArgumentMove(
        declared_old,
        declared_new,
        parents=old[:shared],
        old=tuple(map(format_step, old[shared:])),
        new=tuple(map(format_step, new[shared:])),
        is_exclusive=is_exclusive,
    )


def apply_moves(arguments: JsonObject, levels: MoveLevels, used: set[str]) -> JsonObject:
    """Returns a copy of the arguments, under the server's names.

    Each old path that the caller used is added to `used`, even if RefusedError is then raised.
    """
    result = dict(arguments)
    for moves in levels:
        for parents in dict.fromkeys(move.parents for move in moves):
            siblings = [move for move in moves if move.parents == parents]
            for holder in _copy_objects_at(result, parents):
                _move_within(holder, siblings, used)
        for move in moves:
            if move.is_exclusive:
                _refuse_other_spellings(result, move)
    return result


def add_fixed_arguments(arguments: JsonObject, fixed_arguments: JsonObject) -> JsonObject:
    """Sets the fixed arguments of a rename in `arguments`, over anything that the caller sent there."""
    for text, value in fixed_arguments.items():
        path = parse_unquoted_path(text)
        parents, name = path[:-1], format_step(path[-1])
        _drop_other_spellings(arguments, path)
        if _WILDCARDS.isdisjoint(parents):
            _ensure_object_at(arguments, parents)[name] = value
        else:
            for holder in _copy_objects_at(arguments, parents):
                holder[name] = value
    return arguments


def value_at(value: Json, path: FieldPath, default: Json = None) -> Json:
    """Returns the value at a path of property names, or `default` if there is none."""
    for step in path:
        name = format_step(step)
        if not isinstance(value, dict) or name not in value:
            return default
        value = value[name]
    return value


def find_destination(path: FieldPath, levels: Iterable[tuple[ArgumentMove, ...]]) -> FieldPath:
    """Returns the path at which the value at `path` ends up after the moves."""
    for moves in levels:
        for move in moves:
            source = move.parents + move.old
            if path[: len(source)] == source:
                path = move.parents + move.new + path[len(source) :]
                break
    return path


def contains_path(value: Json, path: FieldPath) -> bool:
    """Whether `value` has anything at `path`. Case is ignored, as some servers ignore it."""
    return any(True for _ in _find_spellings(value, path))


def _find_spellings(value: Json, path: FieldPath) -> Iterator[FieldPath]:
    """Yields `path` as `value` spells it, in any case of letters, for each place where `value` has it."""
    if not path:
        yield ()
        return
    members: list[tuple[PathStep, Json]] = []
    if isinstance(value, list) and path[0] == EACH_ITEM:
        members = [(EACH_ITEM, item) for item in value]
    elif isinstance(value, dict) and path[0] == EACH_VALUE:
        members = [(EACH_VALUE, item) for item in value.values()]
    elif isinstance(value, dict):
        name = format_step(path[0])
        members = [(path[0] if key == name else key, value[key]) for key in _find_keys_like(value, name)]
    for step, member in members:
        for rest in _find_spellings(member, path[1:]):
            yield (step, *rest)


def _find_keys_like(holder: JsonObject, name: str) -> list[str]:
    """Lists the keys that equal `name` apart from case. Go and .NET servers match keys that way."""
    return [key for key in holder if key.casefold() == name.casefold()]


def _drop_other_spellings(arguments: JsonObject, path: FieldPath) -> None:
    for depth, name in enumerate(map(format_step, path)):
        for holder in _copy_objects_at(arguments, path[:depth]):
            for key in _find_keys_like(holder, name):
                if key != name:
                    del holder[key]


def _refuse_other_spellings(arguments: JsonObject, move: ArgumentMove) -> None:
    """Refuses a hidden name that the caller sent in another case of letters. It runs after the move."""
    path = move.parents + move.new
    if any(spelling != path for spelling in _find_spellings(arguments, path)):
        raise _hidden_name_error(move)


def _hidden_name_error(move: ArgumentMove) -> RefusedError:
    return RefusedError(f"There is no parameter {move.declared_new} here. Use {move.declared_old}.")


def _move_within(holder: JsonObject, moves: list[ArgumentMove], used: set[str]) -> None:
    """Makes the moves inside one object. All values are taken out first, so that two names can swap."""
    taken = []
    for move in moves:
        value = _pop_value(holder, move.old)
        if value is not _ABSENT:
            used.add(move.declared_old)
            taken.append((move, value))
    for move in moves:
        if move.is_exclusive and value_at(holder, move.new, _ABSENT) is not _ABSENT:
            raise _hidden_name_error(move)
    for move, value in taken:
        if _would_overwrite(holder, move.new, value):
            old, new = move.declared_old, move.declared_new
            raise RefusedError(
                f"{old} and {new} are one parameter, and were given different values. Send only {new}."
            )
        _ensure_object_at(holder, move.new[:-1])[move.new[-1]] = value


def _would_overwrite(holder: JsonObject, path: FieldPath, value: Json) -> bool:
    """Whether putting `value` at `path` would replace something else that the caller sent."""
    for depth in range(1, len(path)):
        if not isinstance(value_at(holder, path[:depth]), dict | None):
            return True
    return not same_json(value_at(holder, path, value), value)


def _pop_value(holder: JsonObject, path: tuple[str, ...]) -> Json:
    """Removes and returns the value at a path. An object that this leaves empty is removed too."""
    if len(path) == 1:
        return holder.pop(path[0], _ABSENT)
    if not isinstance(holder.get(path[0]), dict):
        return _ABSENT
    inner = holder[path[0]] = dict(holder[path[0]])
    value = _pop_value(inner, path[1:])
    if value is not _ABSENT and not inner:
        del holder[path[0]]
    return value


def _ensure_object_at(holder: JsonObject, path: FieldPath) -> JsonObject:
    """Returns the object at a path. Each object on the way is copied, or created if it is missing."""
    for name in map(format_step, path):
        inner = dict(holder[name]) if isinstance(holder.get(name), dict) else {}
        holder[name] = inner
        holder = inner
    return holder


def _copy_objects_at(value: Json, path: FieldPath) -> Iterator[JsonObject]:
    """Yields the objects at a path. Each container on the way is replaced by a copy, which is safe to change."""
    if not path:
        if isinstance(value, dict):
            yield value
        return
    keys: list[str] | range = []
    if isinstance(value, list) and path[0] == EACH_ITEM:
        keys = range(len(value))
    elif isinstance(value, dict) and path[0] == EACH_VALUE:
        keys = list(value)
    elif isinstance(value, dict) and (name := format_step(path[0])) in value:
        keys = [name]
    for key in keys:
        if isinstance(value[key], dict | list):
            value[key] = value[key].copy()
            yield from _copy_objects_at(value[key], path[1:])
