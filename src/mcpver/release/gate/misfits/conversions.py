"""Checks that a conversion can apply: its paths exist, and its operation turns some old value into a valid new one."""

from collections.abc import Iterator

from msgspec import UNSET

from mcpver.findings.finding import Finding
from mcpver.migrations.declarations import Conversion
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.plan import Branch, PlannedStep
from mcpver.migrations.proof.paths import CONVERTING_STEPS, find_origin, overlaps
from mcpver.migrations.proof.trial import TrialRun
from mcpver.migrations.schema_lookup import accepts_at, declares
from mcpver.migrations.steps.step import CannotConvertError
from mcpver.migrations.steps.value_editing import values_at
from mcpver.release.gate.misfits.context import (
    CORRECT_OR_DELETE,
    MisfitContext,
    has_room_for,
    make_misfit,
    suggest_backdating,
    suggest_edit,
)
from mcpver.release.gate.misfits.parameters import report_reused_parameter
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.errors import closest_word
from mcpver.support.field_path import FieldPath, format_path, path_as_pointer
from mcpver.support.json_value import Json
from mcpver.support.phrasing import show_value


def check_conversion(context: MisfitContext, entry: Conversion) -> Iterator[Finding]:
    """Finds the first thing that is wrong with a conversion that is not retired."""
    branches = [branch for branch in context.plan_with(entry).branches if branch.target in context.listed]
    if not branches:
        message = f"is converted on a {context.kind} that the server does not list, and that has no declared successor"
        yield make_misfit(entry, message, context.suggest_ending(entry), "tool")
    elif not any(branch.problems for branch in branches):
        finding = _ConversionCheck(context, entry, branches).find_misfit()
        if finding:
            yield finding


class _ConversionCheck:
    def __init__(self, context: MisfitContext, entry: Conversion, branches: list[Branch]) -> None:
        self._context, self._entry, self._branches = context, entry, branches
        self._key = "inputSchema" if entry.result is None else "outputSchema"
        self._noun = "parameter" if entry.result is None else "field of the result"
        self._old = context.old_schema(entry.tool, self._key)
        self._path = read_path(entry.path, self._old or context.new_schema(branches[0].target, self._key))

    def find_misfit(self) -> Finding | None:
        context, entry = self._context, self._entry
        if not context.pair.is_new(entry):
            return self._check_released()
        if entry.tool in context.in_baseline:
            return (
                self._check_old_paths()
                or self._check_new_path()
                or self._check_values()
                or self._check_operation()
            )
        if entry.tool in context.ever_released or entry.tool in context.new_names:
            return None  # It came with a rename, whose own checks cover its callers.
        remedy = suggest_backdating(entry, "if it is older than the history")
        return make_misfit(
            entry, f"is converted, but no release had such a {context.kind}", remedy, "unknown"
        )

    def _check_released(self) -> Finding | None:
        """The definition from before the conversion is not at hand, so only its names are checked."""
        context, entry = self._context, self._entry
        if entry.to is None or entry.result is not None:
            return None
        if entry.tool in context.listed and declares(context.new_schema(entry.tool), self._path):
            return None if declares(self._old, self._path) else report_reused_parameter(entry, entry.to)
        return None

    def _check_old_paths(self) -> Finding | None:
        entry = self._entry
        # A value may be supplied for a parameter that is new, but its object must have been there.
        needed = [self._path[:-1] if entry.is_fill or self._drops_new_field() else self._path]
        if entry.copy is not None:
            needed.append(read_path(entry.copy, self._old))
        for path in needed:
            if not (self._old and has_room_for(self._old, path)):
                message = f"is converted, but {format_path(path) or entry.path} was no {self._noun} in the last release"
                return make_misfit(entry, message, suggest_backdating(entry, "if it is older"), "unknown")
        return None

    def _drops_new_field(self) -> bool:
        """Tells whether it takes out of the result a field that an old caller may not accept."""
        if not self._entry.drop or self._entry.result is None:
            return False
        return any(
            declares(self._context.new_schema(branch.target, self._key), self._find_new_path(branch))
            for branch in self._branches
        )

    def _check_new_path(self) -> Finding | None:
        entry, context = self._entry, self._context
        is_only_omitted = bool(entry.values) and all(pair.new is UNSET for pair in entry.values)
        if entry.drop or is_only_omitted or (entry.is_fill and entry.result is not None):
            return None
        for branch in self._branches:
            if has_room_for(context.new_schema(branch.target, self._key), self._find_new_path(branch)):
                return None
        branch = self._branches[-1]
        new = format_path(self._find_new_path(branch), quote=False)
        free = (
            Parameters(context.new_schema(branch.target, self._key)).paths().keys()
            - Parameters(self._old).paths()
        )
        remedy = suggest_edit(entry, to=closest_word(new, sorted(free)) or "NEW")
        return make_misfit(
            entry, f"is converted to {new}, which is no {self._noun} of {branch.target}", remedy, new
        )

    def _find_new_path(self, branch: Branch) -> FieldPath:
        if self._entry.result is None:
            return branch.find_destination(self._path)
        return find_origin(self._path, [planned.step for planned in branch.result_steps])

    def _check_values(self) -> Finding | None:
        """Checks each pair of `values`, unless another operation on the same path stands before or after it."""
        entry, context = self._entry, self._context
        siblings = [other for other in context.migrations.convert if other.key[:4] == entry.key[:4]]
        if any(other.operations and other.key != entry.key and not other.is_fill for other in siblings):
            return None
        for pair in entry.values:
            if declares(self._old, self._path) and not accepts_at(self._old, self._path, pair.old):
                message = f"replaces {show_value(pair.old)}, which was no value of it in the last release"
                return make_misfit(entry, message, CORRECT_OR_DELETE, ["from", pair.old])
            if pair.new is not UNSET and not any(
                self._accepts_new(branch, pair.new) for branch in self._branches
            ):
                message = (
                    f"replaces {show_value(pair.old)} by {show_value(pair.new)}, which is no value of it now"
                )
                return make_misfit(entry, message, CORRECT_OR_DELETE, ["to", pair.old])
        return None

    def _accepts_new(self, branch: Branch, value: Json) -> bool:
        schema, path = self._context.new_schema(branch.target, self._key), self._find_new_path(branch)
        return not declares(schema, path) or accepts_at(schema, path, value)

    def _check_operation(self) -> Finding | None:
        entry, trial = self._entry, self._context.get_trial(self._entry.tool)
        if (
            not entry.operations
            or entry.drop
            or entry.values
            or entry.scale == 1
            or not declares(self._old, self._path[:-1])
        ):
            return None
        if entry.result is None:
            runs = [run for run in trial.call_runs if run.branch]
        else:
            runs = [run for branch in self._branches for run in trial.run_sample_results(branch)]
        # A run that another step refuses says nothing about this conversion.
        place, pointer = format_path(self._path), path_as_pointer(self._path)
        runs = [run for run in runs if not run.refusal or run.refusal.startswith(place)]
        # The fullest runs come last, and one of them usually settles it. Tracing all of them is slow.
        if any(self._succeeds(run, pointer) and self._is_affected(run) for run in reversed(runs)):
            return None
        affected = [run for run in runs if self._is_affected(run)]
        tried = affected if entry.is_fill else affected + [run for run in runs if self._has_value(run)]
        # A result that is in its old form already, as a whole number is, needs no change.
        if not runs or ((affected or entry.result) and any(self._succeeds(run, pointer) for run in tried)):
            return None
        if not affected:
            message = "its operation changes no value that the schema allows"
        else:
            failed = next((run for run in affected if run.faults), affected[0])
            faults = [fault for fault in failed.faults if overlaps(pointer, [fault.path])]
            cause = f"it then {faults[0].reason}" if faults else failed.refusal.removesuffix(".")
            message = f"its operation never gives a valid value: {cause}"
        return make_misfit(entry, message, CORRECT_OR_DELETE, "operation")

    def _has_value(self, run: TrialRun) -> bool:
        in_old_form = run.given if self._entry.result is None else run.converted
        return any(value is not None for value in values_at(in_old_form, self._path))

    def _succeeds(self, run: TrialRun, pointer: str) -> bool:
        return not run.refusal and not overlaps(pointer, [fault.path for fault in run.faults if fault.path])

    def _is_affected(self, run: TrialRun) -> bool:
        """Tells whether the conversion's own step changes the value of a run, or refuses it."""
        assert run.branch
        value = run.given
        for planned in run.branch.steps if self._entry.result is None else run.branch.result_steps:
            try:
                converted = planned.step.apply(value)
            except CannotConvertError:
                return self._is_own(planned)
            if converted is not value and self._is_own(planned):
                return True
            value = converted
        return False

    def _is_own(self, planned: PlannedStep) -> bool:
        return (
            isinstance(planned.step, CONVERTING_STEPS) and planned.sources[0].migration.key == self._entry.key
        )
