"""Compiles declarations into plans. This is the only place that interprets them."""

from collections.abc import Container
from itertools import groupby
from typing import TypeAlias

from msgspec.structs import replace

from mcpver.migrations.declarations import Conversion, Migrations, NameChange, ParameterChange
from mcpver.migrations.history import History
from mcpver.migrations.hop import Hop, compile_hop
from mcpver.migrations.plan import Branch, Plan
from mcpver.migrations.steps.moves import MoveValues, find_destination
from mcpver.migrations.steps.supply import FixValue
from mcpver.support.field_path import FieldPath

_ParameterMigration: TypeAlias = ParameterChange | Conversion
# Splits of splits multiply.
MAX_BRANCHES = 1_000


class Planner:
    """Plans the calls of the tools, or of the prompts, of one server."""

    def __init__(self, migrations: Migrations, kind: str, served: Container[str], history: History) -> None:
        """`served` has the names that the server lists today. Families must be expanded already."""
        self._kind, self._served, self._history = kind, served, history
        self._renames: dict[str, list[NameChange]] = {}
        self._changes: dict[str, list[_ParameterMigration]] = {}
        for rename in migrations.rename:
            if rename.kind == kind:
                self._renames.setdefault(rename.old, []).append(rename)
        changes: list[_ParameterMigration] = [*migrations.rename_param, *migrations.convert]
        for change in changes:
            if change.kind == kind:
                self._changes.setdefault(change.tool, []).append(change)

    @property
    def history(self) -> History:
        return self._history

    @property
    def names(self) -> list[str]:
        """Every name that has a rename, a renamed parameter or a conversion."""
        return list(self._renames | self._changes)

    def plan(self, name: str, release: str | None = None) -> Plan:
        """Plans the calls by a name, of callers who know that `release`, as those under a pin do.

        Without a release nothing is known of the caller, except what the name and the call itself show.
        A chain that leads nowhere, or in a circle, ends at a target that is not served.
        """
        position = None if release is None else self._history.position(release)
        branches = self._follow(name, position, ())[:MAX_BRANCHES]
        return Plan(self._kind, name, tuple(map(_let_fixed_arguments_win, branches)))

    def _follow(self, name: str, known: float | None, visited: tuple[str, ...]) -> list[Branch]:
        """`known` is the position of the release whose form the call has, if that is known."""
        if name in visited:
            return [Branch(target=name, is_cycle=True)]
        changes = self._list_changes(name)
        branches: list[Branch] = []
        for rename in self._list_renames(name, known):
            position = self._history.position(rename.since)
            earlier = [change for change in changes if self._position(change) < position]
            own = [change for change in changes if change not in earlier]
            if name in self._served:
                # Its later changes concern the part that kept the name.
                own = [change for change in own if self._position(change) == position]
            start = _concatenate(
                self._compile_changes(name, earlier, known, is_first=not visited),
                self._compile_rename(rename, own),
            )
            for rest in self._follow(rename.new, position, (*visited, name)):
                if len(branches) < MAX_BRANCHES:
                    branches.append(_concatenate(start, rest))
        if name in self._served or not branches:
            branches.append(self._compile_changes(name, changes, known, is_first=not visited))
        return branches

    def _list_renames(self, name: str, known: float | None) -> list[NameChange]:
        """The most specific come first. A name that is still served gives up only the branches of a split."""
        renames = sorted(self._renames.get(name, ()), key=lambda rename: -len(rename.when))
        if name not in self._served:
            return renames
        return [r for r in renames if r.when and (known is None or self._history.position(r.since) > known)]

    def _list_changes(self, name: str) -> list[_ParameterMigration]:
        changes = sorted(self._changes.get(name, ()), key=self._position)
        renames = [change for change in changes if isinstance(change, ParameterChange)]
        old_names, new_names = {r.old for r in renames}, {r.new for r in renames if not r.retired}
        # A name that was retired, and later given back, is current again.
        given_back = [r for r in renames if r.retired and r.old in new_names and r.new in old_names]
        return [change for change in changes if change not in given_back]

    def _compile_changes(
        self, name: str, changes: list[_ParameterMigration], known: float | None, *, is_first: bool
    ) -> Branch:
        """Chains the releases in which the name stayed. `is_first`: the caller used this name."""
        branch = Branch(target=name)
        for position, group in groupby(changes, key=self._position):
            hop = self._make_hop(name, name, position, list(group))
            # A name that came and changed within one release has no callers of its own.
            is_old_caller = known is not None and (
                position > known or (not is_first and position == known and hop.old is None)
            )
            if known is not None and not is_old_caller:
                hop = _as_known_already(hop, keeps_conversions=is_first)
            compiled = compile_hop(hop, is_old_caller=is_old_caller)
            if known is not None:
                compiled = replace(
                    compiled, pin_only=(), steps=tuple(s for s in compiled.steps if not s.is_pin_only)
                )
            branch = _concatenate(branch, compiled)
        return branch

    def _compile_rename(self, rename: NameChange, changes: list[_ParameterMigration]) -> Branch:
        hop = self._make_hop(rename.old, rename.new, self._history.position(rename.since), changes)
        return compile_hop(replace(hop, rename=rename), is_old_caller=True)

    def _make_hop(
        self, old_name: str, new_name: str, position: float, changes: list[_ParameterMigration]
    ) -> Hop:
        return Hop(
            kind=self._kind,
            name=old_name,
            old=self._history.definition_before(self._kind, old_name, position),
            new=self._history.definition_at(self._kind, new_name, position),
            parameter_changes=tuple(change for change in changes if isinstance(change, ParameterChange)),
            conversions=tuple(change for change in changes if isinstance(change, Conversion)),
        )

    def _position(self, change: _ParameterMigration) -> float:
        return self._history.position(change.since)


def _as_known_already(hop: Hop, *, keeps_conversions: bool) -> Hop:
    """Keeps of an earlier release's hop what the caller's own release still accepted."""
    return replace(
        hop,
        parameter_changes=tuple(c for c in hop.parameter_changes if not (c.retired and keeps_conversions)),
        conversions=tuple(entry for entry in hop.conversions if keeps_conversions and not entry.retired),
    )


def _let_fixed_arguments_win(branch: Branch) -> Branch:
    """Marks the moves that carry a fixed argument, so that a caller cannot override it under its later name."""
    fixed: list[FieldPath] = []
    steps = []
    for planned in branch.steps:
        step = planned.step
        if isinstance(step, MoveValues) and fixed:
            moves = tuple(
                replace(move, overwrites=_carries(step.parents + move.old, fixed)) for move in step.moves
            )
            steps.append(replace(planned, step=replace(step, moves=moves)))
        else:
            steps.append(planned)
        fixed = [find_destination(path, [step]) for path in fixed]
        if isinstance(step, FixValue):
            fixed.append(step.path)
    return replace(branch, steps=tuple(steps))


def _carries(source: FieldPath, paths: list[FieldPath]) -> bool:
    return any(path[: len(source)] == source for path in paths)


def _concatenate(first: Branch, second: Branch) -> Branch:
    return Branch(
        target=second.target,
        renames=first.renames + second.renames,
        steps=first.steps + second.steps,
        result_steps=second.result_steps + first.result_steps,
        pin_only=first.pin_only + second.pin_only,
        problems=first.problems + second.problems,
        is_cycle=second.is_cycle,
    )
