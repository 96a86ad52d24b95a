"""Relates the paths at which the steps of a plan act to the paths that an old caller knows."""

from collections.abc import Iterable, Sequence

from mcpver.migrations.plan import Branch
from mcpver.migrations.schema_lookup import declares
from mcpver.migrations.steps.moves import MoveValues, Nest, Unnest, find_destination
from mcpver.migrations.steps.select import SelectBranch
from mcpver.migrations.steps.step import Step, ValueStep
from mcpver.migrations.steps.supply import CopyValue, DropValue, FixValue, SupplyDefault
from mcpver.support.field_path import FieldPath, path_as_pointer
from mcpver.support.json_value import JsonObject

MOVING_STEPS = (MoveValues, Nest, Unnest)
# The steps that change, supply or omit a value in its place.
CONVERTING_STEPS = (ValueStep, SupplyDefault, CopyValue, DropValue)


def list_acting_steps(branch: Branch, old_schema: JsonObject) -> list[Step]:
    """Lists the steps of a branch, except those that only serve callers who are older than `old_schema`."""
    steps: list[Step] = []
    for planned in branch.steps:
        step = planned.step
        if not planned.shows_age and not planned.is_pin_only:
            steps.append(step)
        elif isinstance(step, MoveValues):
            # A release may serve both names of a parameter for a while.
            moves = [m for m in step.moves if declares(old_schema, find_origin(step.parents + m.old, steps))]
            if moves:
                steps.append(MoveValues(step.parents, tuple(moves)))
    return steps


def invert_moves(steps: Sequence[Step]) -> list[Step]:
    """Gives the steps that undo the moves and the fixed arguments among these."""
    return [step.inverse() for step in reversed(steps) if isinstance(step, (*MOVING_STEPS, FixValue))]


def find_origin(path: FieldPath, steps: Sequence[Step]) -> FieldPath:
    """Gives the path that the value at `path` had before the steps."""
    return find_destination(path, invert_moves(steps))


def list_moves(steps: Sequence[Step]) -> dict[FieldPath, FieldPath]:
    """Gives the last path of each value that is moved by name, by its first path."""
    moves = {}
    for index, step in enumerate(steps):
        if isinstance(step, MoveValues):
            for move in step.moves:
                origin = find_origin(step.parents + move.old, steps[:index])
                moves[origin] = find_destination(origin, list(steps))
    return moves


def list_origins(steps: Sequence[Step]) -> list[tuple[FieldPath, Step]]:
    """Pairs each step that converts or selects with the first path of the value that it acts on."""
    return [
        (find_origin(step.path, steps[:index]), step)
        for index, step in enumerate(steps)
        if isinstance(step, (*CONVERTING_STEPS, SelectBranch))
    ]


def list_destinations(steps: Sequence[Step]) -> list[tuple[FieldPath, Step]]:
    """Pairs each step that converts or fixes a value with the last path of that value."""
    return [
        (find_destination(step.path, list(steps[index + 1 :])), step)
        for index, step in enumerate(steps)
        if isinstance(step, (*CONVERTING_STEPS, FixValue))
    ]


def is_within(pointer: str, outer: str) -> bool:
    """Tells whether a JSON Pointer names `outer` or a part of it."""
    return f"{pointer}/".startswith(f"{outer}/")


def overlaps(pointer: str, paths: Iterable[FieldPath]) -> bool:
    """Tells whether a JSON Pointer names one of the paths, a part of one, or something that holds one."""
    others = map(path_as_pointer, paths)
    return any(is_within(pointer, other) or is_within(other, pointer) for other in others)
