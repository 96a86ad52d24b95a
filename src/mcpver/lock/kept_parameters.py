"""Joins two renames that follow each other, so that a kept name always reaches its successor in one step."""

from typing import TypeAlias

from msgspec.structs import replace

from mcpver.findings.finding import Rename
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.history import schema_of
from mcpver.migrations.schema_lookup import declares
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import JsonObject

_Moves: TypeAlias = dict[FieldPath, FieldPath]


def join_renames(
    first: Rename, second: Rename, old: JsonObject, between: JsonObject, new: JsonObject
) -> Rename:
    """`first` leads from the definition `old` to `between`, and `second` from there to `new`."""
    old_input, between_input, new_input = (schema_of(first.kind, one) or {} for one in (old, between, new))
    earlier = _read_moves(first, old_input, between_input)
    later = _read_moves(second, between_input, new_input)
    backwards = {target: source for source, target in earlier.items()}
    moves: _Moves = {}
    # Outer parameters come first, because their members move with them.
    for source in sorted([*earlier, *(_move(path, backwards) for path in later)], key=len):
        target = _move(_move(source, earlier), later)
        if declares(old_input, source) and target != _move(source, moves):
            moves[source] = target
    constants = {
        format_path(_move(read_path(text, between_input), later)): value
        for text, value in first.constants.items()
    }
    params = {format_path(source): format_path(target) for source, target in moves.items()}
    return replace(first, new=second.new, params=params, constants=constants)


def _read_moves(rename: Rename, old_input: JsonObject, new_input: JsonObject) -> _Moves:
    return {read_path(old, old_input): read_path(new, new_input) for old, new in rename.params.items()}


def _move(path: FieldPath, moves: _Moves) -> FieldPath:
    """Gives the place of a path after the moves, which may concern a parameter around it."""
    for end in range(len(path), 0, -1):
        if path[:end] in moves:
            return moves[path[:end]] + path[end:]
    return path
