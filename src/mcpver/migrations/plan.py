"""A plan: what becomes of a call by one name, and of its result. Every consumer of migrations runs these."""

from msgspec import Struct

from mcpver.migrations.declarations import Conversion, Migration, NameChange
from mcpver.migrations.steps.moves import find_destination
from mcpver.migrations.steps.select import OtherBranchError, SelectBranch
from mcpver.migrations.steps.step import CannotConvertError, Step
from mcpver.migrations.steps.supply import FixValue
from mcpver.migrations.steps.value_editing import ABSENT, value_at
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import Json, JsonObject


class StepSource(Struct, frozen=True):
    """A migration that a step carries out. With a `path`, it is used only by a call that has a value there."""

    migration: Migration
    path: FieldPath | None = None


class PlannedStep(Struct, frozen=True):
    """A step in its place in a plan."""

    step: Step
    sources: tuple[StepSource, ...]
    # The caller may be a current one, so a change by this step is what shows the call's age.
    shows_age: bool = False
    # The step is not applied, because an old and a new value look alike. It only notes that there is such a value.
    is_pin_only: bool = False

    def explain_ambiguity(self) -> str:
        """Words the refusal of a call that shows its age, and has a value on which this pin-only step would act."""
        place = format_path(self.sources[0].path or ())
        return (
            f"This call is partly in an old form, and {place} could be meant in the old way or the new: "
            f"{self.step.describe()}. Send the whole call as the tool is listed now."
        )


class Branch(Struct, frozen=True, kw_only=True):
    """One way that a call can go. Only a split gives a plan more than one."""

    target: str
    # The renames on the way, from the called name on. The first one's mode is what its callers were promised.
    renames: tuple[NameChange, ...] = ()
    steps: tuple[PlannedStep, ...] = ()
    # They take the target's result back to the caller's form, in this order.
    result_steps: tuple[PlannedStep, ...] = ()
    # The conversions that this caller does not get, or not for every value, because nothing shows its age.
    pin_only: tuple[Conversion, ...] = ()
    # Why calls cannot be forwarded this way, by the migration that is at fault.
    problems: tuple[tuple[Migration, str], ...] = ()
    is_cycle: bool = False

    @property
    def applied_steps(self) -> list[Step]:
        """The steps that a call goes through, in order."""
        return [planned.step for planned in self.steps if not planned.is_pin_only]

    @property
    def conditions(self) -> list[SelectBranch]:
        """What a call must have to take this branch."""
        return [step for step in self.applied_steps if isinstance(step, SelectBranch)]

    def find_destination(self, path: FieldPath) -> FieldPath:
        """Gives the target's path for a path of the caller's."""
        return find_destination(path, self.applied_steps)

    def fixed_arguments(self) -> dict[FieldPath, Json]:
        """Gives the arguments that every call gets, by their paths in the target."""
        steps = self.applied_steps
        return {
            find_destination(step.path, steps[index + 1 :]): step.value
            for index, step in enumerate(steps)
            if isinstance(step, FixValue)
        }

    def convert_result(self, result: Json) -> Json:
        """Takes a structured result back to the caller's form, or raises CannotConvertError."""
        for planned in self.result_steps:
            result = planned.step.apply(result)
        return result


class ConvertedCall(Struct, frozen=True):
    """What a plan makes of one call."""

    # None if no branch of a split takes it.
    branch: Branch | None
    # The very object that was given, if nothing changed or the call is refused.
    arguments: JsonObject
    # The migrations that changed the arguments, or tried to.
    used: tuple[Migration, ...] = ()
    # Why it must not be forwarded, as a sentence for the caller.
    refusal: str = ""


class Plan(Struct, frozen=True):
    """The ordered steps for one name, and for one kind of caller."""

    kind: str
    name: str
    # The first that takes a call gets it.
    branches: tuple[Branch, ...]

    @property
    def targets(self) -> list[str]:
        """The names that its calls can reach."""
        return list(dict.fromkeys(branch.target for branch in self.branches))

    @property
    def is_empty(self) -> bool:
        """Whether every call and result passes as it is."""
        first = self.branches[0]
        return self.targets == [self.name] and not (first.steps or first.result_steps)

    def convert_call(self, arguments: JsonObject) -> ConvertedCall:
        """Runs a call's arguments through the steps of the branch that it selects."""
        for branch in self.branches:
            try:
                return _run_branch(branch, arguments)
            except OtherBranchError:
                continue
        return ConvertedCall(None, arguments, refusal=self.explain_split())

    def explain_split(self) -> str:
        """Words the refusal of a call that no branch takes."""
        choices = "; ".join(
            f"with {' and '.join(step.describe() for step in branch.conditions)}, use {branch.target}"
            for branch in self.branches
        )
        return f"{self.name} has been split, and no part of it takes this call: {choices}."


def _run_branch(branch: Branch, arguments: JsonObject) -> ConvertedCall:
    current, has_shown_age = arguments, False
    used: list[Migration] = []
    ambiguous: PlannedStep | None = None
    for planned in branch.steps:
        if planned.is_pin_only:
            ambiguous = ambiguous or _if_it_would_act(planned, current)
            continue
        try:
            converted = planned.step.apply(current)
        except CannotConvertError as error:
            return ConvertedCall(branch, arguments, (*used, *_list_used(planned, current)), str(error))
        if converted is not current:
            used += [migration for migration in _list_used(planned, current) if migration not in used]
            has_shown_age = has_shown_age or planned.shows_age
            current = converted
    if has_shown_age and ambiguous:
        return ConvertedCall(branch, arguments, tuple(used), ambiguous.explain_ambiguity())
    return ConvertedCall(branch, current, tuple(used))


def _list_used(planned: PlannedStep, arguments: JsonObject) -> list[Migration]:
    return [
        source.migration
        for source in planned.sources
        if source.path is None or value_at(arguments, source.path) is not ABSENT
    ]


def _if_it_would_act(planned: PlannedStep, arguments: JsonObject) -> PlannedStep | None:
    try:
        return None if planned.step.apply(arguments) is arguments else planned
    except CannotConvertError:
        return planned
