"""Compiles what one release did to one tool or prompt. A plan is a chain of such hops."""

from msgspec import Struct
from msgspec.structs import replace

from mcpver.migrations.call_age import AgeSplit, is_name_given_up, split_by_age
from mcpver.migrations.declarations import Conversion, NameChange, ParameterChange
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.history import schema_of
from mcpver.migrations.move_planning import DeclaredMove, MovePlanner
from mcpver.migrations.plan import Branch, PlannedStep, StepSource
from mcpver.migrations.schema_lookup import keyword_at
from mcpver.migrations.steps.select import SelectBranch
from mcpver.migrations.steps.supply import FixValue
from mcpver.migrations.value_steps import SchemaPlace, make_result_steps, make_step
from mcpver.support.json_value import JsonObject, same_json


class Hop(Struct, frozen=True, kw_only=True):
    """The migrations of one name in one release, with its definitions on either side if they are known."""

    kind: str
    name: str
    old: JsonObject | None
    new: JsonObject | None
    rename: NameChange | None = None
    parameter_changes: tuple[ParameterChange, ...] = ()
    conversions: tuple[Conversion, ...] = ()


def compile_hop(hop: Hop, *, is_old_caller: bool) -> Branch:
    """Gives the steps of a hop. Unless `is_old_caller`, they change only the calls that show their age.

    Values are converted under their old names. Then they are moved, and last the fixed arguments are set.
    """
    arguments = _ArgumentSteps(hop, is_old_caller=is_old_caller)
    of_results = [entry for entry in hop.conversions if entry.result is not None]
    result_moves = _plan_result_moves(hop, of_results)
    return Branch(
        target=hop.rename.new if hop.rename else hop.name,
        renames=(hop.rename,) if hop.rename else (),
        steps=tuple(arguments.steps),
        result_steps=_list_result_steps(hop, of_results, result_moves) if is_old_caller else (),
        pin_only=() if is_old_caller else (*arguments.pin_only, *of_results),
        problems=(*arguments.problems, *result_moves.problems),
    )


class _ArgumentSteps:
    def __init__(self, hop: Hop, *, is_old_caller: bool) -> None:
        self._hop, self._is_old_caller = hop, is_old_caller
        self._old, self._new = schema_of(hop.kind, hop.old), schema_of(hop.kind, hop.new)
        self._conversions = _fills_first([entry for entry in hop.conversions if entry.param is not None])
        self._all_moves = self._plan_moves(self._conversions)
        self.problems = self._all_moves.problems
        self.pin_only: list[Conversion] = []
        self.steps: list[PlannedStep] = []
        self._add_selection()
        for entry in self._conversions:
            self._add_conversion(entry)
        self._add_moves()
        self._add_fixed_arguments()

    def _add_selection(self) -> None:
        rename = self._hop.rename
        if rename is None:
            return
        for text, value in rename.when.items():
            path = read_path(text, self._old)
            is_default = same_json(keyword_at(self._old or {}, path, "default"), value)
            self.steps.append(PlannedStep(SelectBranch(path, value, is_default), (StepSource(rename),)))

    def _add_conversion(self, entry: Conversion) -> None:
        old, new = self._places_of(entry)
        step = make_step(entry, old, new)
        if step is None:
            return
        applied, pin_only = AgeSplit(step, None) if self._is_old_caller else split_by_age(step, old, new)
        if pin_only:
            self.pin_only.append(entry)
            # A call that leaves a value out is no less clear for being old.
            if not entry.is_fill:
                self.steps.append(PlannedStep(pin_only, (StepSource(entry, old.path),), is_pin_only=True))
        if applied:
            self.steps.append(PlannedStep(applied, (StepSource(entry),), shows_age=not self._is_old_caller))

    def _add_moves(self) -> None:
        if self._is_old_caller:
            self.steps += self._all_moves.steps
            return
        moving = [entry for entry in self._conversions if entry.to is not None]
        safe = [entry for entry in moving if is_name_given_up(*self._places_of(entry))]
        self.pin_only += [entry for entry in moving if entry not in safe and entry not in self.pin_only]
        self.steps += [replace(planned, shows_age=True) for planned in self._plan_moves(safe).steps]

    def _add_fixed_arguments(self) -> None:
        rename = self._hop.rename
        if rename is None:
            return
        for text, value in rename.constants.items():
            self.steps.append(PlannedStep(FixValue(read_path(text, self._new), value), (StepSource(rename),)))

    def _places_of(self, entry: Conversion) -> tuple[SchemaPlace, SchemaPlace]:
        path = read_path(entry.path, self._old or self._new)
        return SchemaPlace(self._old or {}, path), SchemaPlace(
            self._new or {}, self._all_moves.find_destination(path)
        )

    def _plan_moves(self, conversions: list[Conversion]) -> MovePlanner:
        rename = self._hop.rename
        declared = (
            {old: DeclaredMove(old, new, rename) for old, new in rename.params.items()} if rename else {}
        )
        # A parameter may be renamed twice before a release, or once more with its tool.
        onward = {old: move.new for old, move in declared.items()}
        onward |= {entry.old: entry.new for entry in self._hop.parameter_changes}
        for change in self._hop.parameter_changes:
            declared[change.old] = DeclaredMove(change.old, _follow_renames(change.old, onward), change)
        for entry in conversions:
            if entry.to is not None:
                declared[entry.path] = DeclaredMove(entry.path, entry.to, entry)
        planner = MovePlanner(self._old, self._new)
        planner.plan(list(declared.values()))
        return planner


def _follow_renames(old: str, onward: dict[str, str]) -> str:
    """Gives the last name of a chain. A chain that leads in a circle gives the name that it began with."""
    seen = {old}
    name = onward[old]
    while name in onward and name not in seen:
        seen.add(name)
        name = onward[name]
    return name


def _fills_first(conversions: list[Conversion]) -> list[Conversion]:
    """A value that is supplied is an old one, so it is converted as if the caller had sent it."""
    return sorted(conversions, key=lambda entry: not entry.is_fill)


def _plan_result_moves(hop: Hop, conversions: list[Conversion]) -> MovePlanner:
    planner = MovePlanner(
        schema_of(hop.kind, hop.old, "outputSchema"), schema_of(hop.kind, hop.new, "outputSchema")
    )
    declared = {e.path: DeclaredMove(e.path, e.to, e) for e in conversions if e.to is not None}
    planner.plan(list(declared.values()))
    return planner


def _list_result_steps(
    hop: Hop, conversions: list[Conversion], moves: MovePlanner
) -> tuple[PlannedStep, ...]:
    """Undoes the moves, and then the operations, each in reverse."""
    old, new = schema_of(hop.kind, hop.old, "outputSchema"), schema_of(hop.kind, hop.new, "outputSchema")
    steps = [
        PlannedStep(p.step.inverse(), tuple(StepSource(s.migration) for s in p.sources))
        for p in reversed(moves.steps)
    ]
    for entry in reversed(_fills_first(conversions)):
        path = read_path(entry.path, old)
        places = SchemaPlace(old or {}, path), SchemaPlace(new or {}, moves.find_destination(path))
        steps += [PlannedStep(step, (StepSource(entry),)) for step in make_result_steps(entry, *places)]
    return tuple(steps)
