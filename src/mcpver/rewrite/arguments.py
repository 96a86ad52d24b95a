"""Turns the arguments of a call from the caller's names into the server's."""

from collections.abc import Container, Iterable, Iterator
from itertools import groupby, takewhile
from typing import TypeAlias

from msgspec import Struct

from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, JsonObject, same_json

Steps: TypeAlias = tuple[str, ...]
EACH_ITEM, EACH_VALUE = "[]", "*"
_ABSENT = object()


class RefusedError(Exception):
    """The call cannot be forwarded. The text is for the caller."""


class ArgumentMove(Struct, frozen=True):
    """In each object at `parents`, the value at `old` belongs at `new`."""

    # The two paths, as they were declared.
    names: tuple[str, str]
    parents: Steps
    old: Steps
    new: Steps
    # The caller may not use the server's name.
    is_exclusive: bool


# Outermost first. The moves of one level happen at once, so two names can swap.
MoveLevels: TypeAlias = tuple[tuple[ArgumentMove, ...], ...]


def steps_of(path: str) -> Steps:
    return tuple(path.replace(EACH_ITEM, f".{EACH_ITEM}").split("."))


def plan_moves(params: dict[str, str], exclusive: Container[str] = ()) -> MoveLevels:
    levels: list[tuple[ArgumentMove, ...]] = []
    by_depth = sorted(params.items(), key=lambda names: len(steps_of(names[0])))
    for _, pairs in groupby(by_depth, key=lambda names: len(steps_of(names[0]))):
        moves = []
        for names in pairs:
            # A nested name may be declared under its parent's old name, or its new one.
            old, new = (find_destination(path[:-1], levels) + path[-1:] for path in map(steps_of, names))
            shared = len(list(takewhile(lambda two: two[0] == two[1], zip(old[:-1], new[:-1], strict=False))))
            if {EACH_ITEM, EACH_VALUE} & {*old[shared:], *new[shared:]}:
                raise McpverError(
                    f"{names[0]} cannot be forwarded as {names[1]}, because it would enter or leave a list; "
                    'correct the map, or set mode = "error"'
                )
            if old != new:
                moves.append(
                    ArgumentMove(names, old[:shared], old[shared:], new[shared:], names[0] in exclusive)
                )
        levels.append(tuple(moves))
    return tuple(filter(None, levels))


def apply_moves(arguments: JsonObject, levels: MoveLevels, used: set[str]) -> JsonObject:
    """The server's arguments, as a copy. `used` gains the caller's old names, also when it is refused."""
    result = dict(arguments)
    for moves in levels:
        for parents in dict.fromkeys(move.parents for move in moves):
            siblings = [move for move in moves if move.parents == parents]
            for holder in _own_copies(result, parents):
                _move_within(holder, siblings, used)
        for move in moves:
            if move.is_exclusive:
                _refuse_other_spellings(result, move)
    return result


def add_fixed_arguments(arguments: JsonObject, constants: JsonObject) -> JsonObject:
    for path, value in constants.items():
        *parents, name = steps_of(path)
        _drop_other_spellings(arguments, (*parents, name))
        spreads = {EACH_ITEM, EACH_VALUE} & set(parents)
        for holder in _own_copies(arguments, tuple(parents)) if spreads else [_made(arguments, parents)]:
            holder[name] = value
    return arguments


def value_at(value: Json, path: Steps, default: Json = None) -> Json:
    for step in path:
        if not isinstance(value, dict) or step not in value:
            return default
        value = value[step]
    return value


def find_destination(path: Steps, levels: Iterable[tuple[ArgumentMove, ...]]) -> Steps:
    for moves in levels:
        for move in moves:
            source = move.parents + move.old
            if path[: len(source)] == source:
                path = move.parents + move.new + path[len(source) :]
                break
    return path


def contains_path(value: Json, path: Steps) -> bool:
    """Without regard to case, as some servers match keys."""
    return any(True for _ in _spellings(value, path))


def _spellings(value: Json, path: Steps) -> Iterator[Steps]:
    """How `value` spells `path`, in any case of letters, at each place where it has it."""
    if not path:
        yield ()
        return
    members: list[tuple[str, Json]] = []
    if isinstance(value, list) and path[0] == EACH_ITEM:
        members = [(EACH_ITEM, item) for item in value]
    elif isinstance(value, dict) and path[0] == EACH_VALUE:
        members = [(EACH_VALUE, item) for item in value.values()]
    elif isinstance(value, dict):
        members = [(key, value[key]) for key in _keys_like(value, path[0])]
    for step, member in members:
        yield from ((step, *rest) for rest in _spellings(member, path[1:]))


def _keys_like(holder: JsonObject, name: str) -> list[str]:
    """Go and .NET servers match keys without regard to case."""
    return [key for key in holder if key.casefold() == name.casefold()]


def _drop_other_spellings(arguments: JsonObject, path: Steps) -> None:
    for depth, step in enumerate(path):
        for holder in _own_copies(arguments, path[:depth]):
            for key in _keys_like(holder, step):
                if key != step:
                    del holder[key]


def _refuse_other_spellings(arguments: JsonObject, move: ArgumentMove) -> None:
    """After the move. A name that the caller may not use must not get through in another case of letters."""
    path = move.parents + move.new
    if any(spelling != path for spelling in _spellings(arguments, path)):
        raise RefusedError(f"There is no parameter {move.names[1]} here. Use {move.names[0]}.")


def _move_within(holder: JsonObject, moves: list[ArgumentMove], used: set[str]) -> None:
    values = [_take(holder, move.old) for move in moves]
    used |= {move.names[0] for move, value in zip(moves, values, strict=True) if value is not _ABSENT}
    for move in moves:
        if move.is_exclusive and value_at(holder, move.new, _ABSENT) is not _ABSENT:
            raise RefusedError(f"There is no parameter {move.names[1]} here. Use {move.names[0]}.")
    for move, value in zip(moves, values, strict=True):
        if value is _ABSENT:
            continue
        rivals = (value_at(holder, move.new[:depth], {}) for depth in range(1, len(move.new)))
        if not all(isinstance(rival, dict | None) for rival in rivals) or not same_json(
            value_at(holder, move.new, value), value
        ):
            old, new = move.names
            raise RefusedError(
                f"{old} and {new} are one parameter, and were given different values. Send only {new}."
            )
        _made(holder, list(move.new[:-1]))[move.new[-1]] = value


def _take(holder: JsonObject, path: Steps) -> Json:
    if len(path) == 1:
        return holder.pop(path[0], _ABSENT)
    if not isinstance(holder.get(path[0]), dict):
        return _ABSENT
    inner = holder[path[0]] = dict(holder[path[0]])
    value = _take(inner, path[1:])
    if value is not _ABSENT and not inner:
        del holder[path[0]]
    return value


def _made(holder: JsonObject, path: list[str]) -> JsonObject:
    for step in path:
        inner = dict(holder[step]) if isinstance(holder.get(step), dict) else {}
        holder[step] = inner
        holder = inner
    return holder


def _own_copies(value: Json, path: Steps) -> Iterator[JsonObject]:
    """The objects at a path. Each container on the way is replaced by a copy, which is safe to change."""
    if not path:
        yield from [value] * isinstance(value, dict)
        return
    keys: list[str] | range = []
    if isinstance(value, list) and path[0] == EACH_ITEM:
        keys = range(len(value))
    elif isinstance(value, dict):
        keys = list(value) if path[0] == EACH_VALUE else [path[0]] * (path[0] in value)
    for key in keys:
        if isinstance(value[key], dict | list):
            value[key] = value[key].copy()
            yield from _own_copies(value[key], path[1:])
