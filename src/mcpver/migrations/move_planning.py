"""Turns the declared new paths of one release into the steps that move values."""

from itertools import groupby

from msgspec import Struct

from mcpver.migrations.declarations import Migration
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.plan import PlannedStep, StepSource
from mcpver.migrations.schema_lookup import declares
from mcpver.migrations.steps.moves import Move, MoveValues, Nest, Unnest, find_destination
from mcpver.migrations.steps.step import Step
from mcpver.support.field_path import EACH_VALUE, FieldPath
from mcpver.support.json_value import JsonObject

EVERYTHING = (EACH_VALUE,)


class DeclaredMove(Struct, frozen=True):
    """An old path and a new one, as a migration writes them."""

    old: str
    new: str
    migration: Migration


class MovePlanner:
    """Plans moves from the outside in, so that a nested name may be written under its parent's old name or new one."""

    def __init__(self, old_schema: JsonObject | None, new_schema: JsonObject | None) -> None:
        self._old_schema, self._new_schema = old_schema, new_schema
        self.steps: list[PlannedStep] = []
        self.problems: list[tuple[Migration, str]] = []

    def plan(self, declared: list[DeclaredMove]) -> None:
        """Adds the steps for moves that were declared together."""
        by_name = [move for move in declared if not self._plan_move_of_everything(move)]
        for _, level in groupby(sorted(by_name, key=self._depth), key=self._depth):
            self._plan_level(list(level))

    def find_destination(self, path: FieldPath) -> FieldPath:
        """Gives the new path of an old one."""
        return find_destination(path, [planned.step for planned in self.steps])

    def _depth(self, move: DeclaredMove) -> int:
        return len(read_path(move.old, self._old_schema))

    def _plan_move_of_everything(self, move: DeclaredMove) -> bool:
        old, new = read_path(move.old, None), read_path(move.new, None)
        step: Step
        if old == EVERYTHING and new[-1:] == EVERYTHING and _are_names(new[:-1]):
            step = Nest(new[:-1])
        elif new == EVERYTHING and old[-1:] == EVERYTHING and _are_names(old[:-1]):
            step = Unnest(old[:-1])
        else:
            return False
        self.steps.append(PlannedStep(step, (StepSource(move.migration),)))
        return True

    def _plan_level(self, level: list[DeclaredMove]) -> None:
        by_parents: dict[FieldPath, list[tuple[Move, Migration]]] = {}
        for declared in level:
            old = self.find_destination(read_path(declared.old, self._old_schema))
            new = self._read_new_path(declared.new, old)
            shared = _count_shared_parents(old, new)
            if old == new:
                continue
            if _are_names(old[shared:]) and _are_names(new[shared:]):
                by_parents.setdefault(old[:shared], []).append(
                    (Move(old[shared:], new[shared:]), declared.migration)
                )
            else:
                problem = f"{declared.old} cannot be forwarded as {declared.new}"
                self.problems.append(
                    (declared.migration, f"{problem}, because it would enter or leave a list")
                )
        for parents, moves in by_parents.items():
            sources = tuple(StepSource(migration, parents + move.old) for move, migration in moves)
            self.steps.append(PlannedStep(MoveValues(parents, tuple(move for move, _ in moves)), sources))

    def _read_new_path(self, text: str, old: FieldPath) -> FieldPath:
        """One name alone stays in the same object, unless the new schema has it only at the top."""
        written = read_path(text, self._new_schema)
        schema = self._new_schema or {}
        if len(written) == 1:
            beside = old[:-1] + written
            is_at_the_top = declares(schema, written) and not declares(schema, beside)
            return written if is_at_the_top and _are_names(old) else beside
        is_nested_already = any(
            isinstance(planned.step, Nest) and written[: len(planned.step.path)] == planned.step.path
            for planned in self.steps
        )
        if declares(schema, written) or is_nested_already:
            return written
        return self.find_destination(written[:-1]) + written[-1:]


def _are_names(path: FieldPath) -> bool:
    return bool(path) and all(isinstance(step, str) for step in path)


def _count_shared_parents(old: FieldPath, new: FieldPath) -> int:
    shared = 0
    while shared < min(len(old), len(new)) - 1 and old[shared] == new[shared]:
        shared += 1
    return shared
