"""Runs old calls and new results through a plan, and checks them against the schemas as their authors wrote them."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import islice, product

from msgspec import Struct

from mcpver.migrations.plan import Branch, Plan
from mcpver.migrations.proof.paths import (
    find_origin,
    list_acting_steps,
    list_moves,
    list_origins,
)
from mcpver.migrations.proof.samples import generate_samples, list_probes
from mcpver.migrations.proof.schema_views import undo_steps
from mcpver.migrations.steps.moves import find_destination
from mcpver.migrations.steps.scalar_casts import FromJson
from mcpver.migrations.steps.step import CannotConvertError, Step, ValueStep
from mcpver.migrations.steps.value_editing import ABSENT, put_value, remove_value, value_at, values_at
from mcpver.schema.reading.value_errors import ValueChecker, ValueFault
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import Json, JsonObject, as_object, encode_json
from mcpver.support.recent_cache import RecentCache

_MAX_SELECTIONS = 1_000
_MAX_ROUND_TRIPS = 20
_MAX_KEPT_TRIALS = 256


class TrialRun(Struct, frozen=True):
    """What became of one call or one result."""

    given: Json
    converted: Json
    # None for a call that no part of a split takes.
    branch: Branch | None
    # Why the plan does not pass it on.
    refusal: str = ""
    # Why its receiver's schema does not accept it once it is converted. The paths are the old caller's.
    faults: tuple[ValueFault, ...] = ()


class PlanTrial:
    """Tries one plan on the calls of one old definition."""

    def __init__(self, plan: Plan, old: JsonObject, new: Mapping[str, JsonObject]) -> None:
        """`old` is the old definition, and `new` has the new ones by name. Prompts have the form of tools."""
        self.plan, self.old, self.new = plan, old, new
        self._old_input = as_object(old.get("inputSchema"))
        self._checkers: dict[tuple[int, bool], ValueChecker] = {}
        self._acting_steps: dict[int, list[Step]] = {}
        self._result_runs: dict[int, list[TrialRun]] = {}

    def list_steps(self, branch: Branch) -> list[Step]:
        """Lists the steps of a branch that can act on the old calls."""
        if id(branch) not in self._acting_steps:
            self._acting_steps[id(branch)] = list_acting_steps(branch, self._old_input)
        return self._acting_steps[id(branch)]

    @cached_property
    def selector_paths(self) -> list[FieldPath]:
        """The paths of the arguments that decide which part of a split gets a call."""
        paths = []
        for branch in self.plan.branches:
            paths += [
                path for path, step in list_origins(self.list_steps(branch)) if step in branch.conditions
            ]
        return list(dict.fromkeys(paths))

    def run_call(self, arguments: Json) -> TrialRun | None:
        """Runs one call. Gives None if it is no valid old call."""
        if not isinstance(arguments, dict) or self._find_faults(
            self.old, "inputSchema", arguments, sent=True
        ):
            return None
        call = self.plan.convert_call(arguments)
        if call.branch is None or call.refusal or call.branch.target not in self.new:
            return TrialRun(arguments, arguments, call.branch, call.refusal)
        steps = self.list_steps(call.branch)
        faults = self._find_faults(self.new[call.branch.target], "inputSchema", call.arguments)
        in_old_terms = tuple(ValueFault(find_origin(fault.path, steps), fault.reason) for fault in faults)
        run = TrialRun(arguments, call.arguments, call.branch, faults=in_old_terms)
        json_texts = (
            find_origin(step.path, steps[:index])
            for index, step in enumerate(steps)
            if isinstance(step, FromJson)
        )
        return _refuse_unfit_json_text(run, json_texts) if faults else run

    def run_result(self, branch: Branch, result: Json) -> TrialRun | None:
        """Takes one result back to its old form. Gives None if it is no valid result of the branch's target."""
        if self._find_faults(self.new[branch.target], "outputSchema", result, sent=True):
            return None
        try:
            converted = branch.convert_result(result)
        except CannotConvertError as error:
            return TrialRun(result, result, branch, str(error))
        run = TrialRun(
            result, converted, branch, faults=self._find_faults(self.old, "outputSchema", converted)
        )
        steps = [planned.step for planned in branch.result_steps]
        json_texts = (
            find_destination(step.path, steps[index + 1 :])
            for index, step in enumerate(steps)
            if isinstance(step, FromJson)
        )
        return _refuse_unfit_json_text(run, json_texts) if run.faults else run

    @cached_property
    def call_runs(self) -> list[TrialRun]:
        """The runs of sample old calls, shortest first. There are none if the plan has no steps."""
        all_steps = [self.list_steps(branch) for branch in self.plan.branches]
        if not any(all_steps):
            return []
        probes = list_probes(origin for steps in all_steps for origin in list_origins(steps))
        for branch, steps in zip(self.plan.branches, all_steps, strict=True):
            new_schema = as_object(self.new.get(branch.target, {}).get("inputSchema"))
            _add_round_trip_probes(probes, steps, new_schema, is_input=True)
            for origin, destination in list_moves(steps).items():
                probes.setdefault(origin, [])
                probes.setdefault(destination, [])
        samples = generate_samples(self._old_input, probes, is_input=True)
        samples += self._vary_selectors(samples)
        return [run for run in map(self.run_call, _sort_by_length(samples)) if run]

    def run_sample_results(self, branch: Branch) -> list[TrialRun]:
        """Runs sample results of a branch's target, shortest first, if the branch converts results."""
        schema = self.new.get(branch.target, {}).get("outputSchema")
        if not branch.result_steps or not isinstance(schema, dict):
            return []
        if id(branch) not in self._result_runs:
            steps = [planned.step for planned in branch.result_steps]
            probes = list_probes(list_origins(steps))
            for origin in list_moves(steps):
                probes.setdefault(origin, [])
            _add_round_trip_probes(probes, steps, as_object(self.old.get("outputSchema")), is_input=False)
            samples = _sort_by_length(generate_samples(schema, probes, is_input=False))
            runs = (self.run_result(branch, sample) for sample in samples)
            self._result_runs[id(branch)] = [run for run in runs if run]
        return self._result_runs[id(branch)]

    def _vary_selectors(self, samples: list[Json]) -> list[Json]:
        """Sends each sample to each part of a split, and tries every combination of the selecting arguments."""
        if not self.selector_paths or not samples:
            return []
        varied = []
        for branch in self.plan.branches:
            selection = {condition.path: condition.value for condition in branch.conditions}
            varied += [_with_values(sample, selection) for sample in samples[:_MAX_SELECTIONS]]
        choices = []
        for path in self.selector_paths:
            values = [value for sample in samples if (value := value_at(sample, path)) is not ABSENT]
            choices.append([ABSENT, *_sort_by_length(values)])
        for combination in islice(product(*choices), _MAX_SELECTIONS):
            selection = dict(zip(self.selector_paths, combination, strict=True))
            varied += [_with_values(sample, selection) for sample in samples[:2]]
        return varied

    def _find_faults(
        self, definition: JsonObject, key: str, value: Json, *, sent: bool = False
    ) -> tuple[ValueFault, ...]:
        """A sender keeps to the formats that its schema names, but a receiver need not check them."""
        schema = definition.get(key)
        if (id(schema), sent) not in self._checkers:
            self._checkers[id(schema), sent] = ValueChecker(schema, formats=sent)
        return tuple(self._checkers[id(schema), sent].faults(value))


_recent_trials: RecentCache[tuple[str, bytes], PlanTrial] = RecentCache(_MAX_KEPT_TRIALS)


def get_trial(plan: Plan, old: JsonObject, new: Mapping[str, JsonObject]) -> PlanTrial:
    """Gives a recent trial of an equal plan on the same definitions, or a new one. Use the trial's own `plan`.

    The comparison of each profile and the check of the migrations all need the same runs.
    """
    targets = {name: new[name] for name in plan.targets if name in new}
    key = repr(plan), encode_json([old, targets], sort=False)
    trial = _recent_trials.get(key) or PlanTrial(plan, old, targets)
    _recent_trials.store(key, trial)
    return trial


def _refuse_unfit_json_text(run: TrialRun, json_texts: Iterable[FieldPath]) -> TrialRun:
    """No schema says what is inside a text, so one with the wrong content is no break. The runtime refuses it."""
    for path in json_texts:
        if any(fault.path[: len(path)] == path for fault in run.faults):
            return TrialRun(
                run.given, run.given, run.branch, f"{format_path(path)} is JSON text of the wrong value."
            )
    return run


def _add_round_trip_probes(
    probes: dict[FieldPath, list[Json]], steps: list[Step], receiver: JsonObject, *, is_input: bool
) -> None:
    """Adds values that convert into what the receiver accepts. No sampler would guess the right JSON text."""
    origins = [path for path, step in list_origins(steps) if isinstance(step, ValueStep)]
    if not origins:
        return
    destinations: dict[FieldPath, list[Json]] = {find_destination(path, steps): [] for path in origins}
    samples = generate_samples(receiver, destinations, is_input=is_input, only_probed=True)
    restored = [undo_steps(sample, steps) for sample in samples]
    for path in origins:
        values = {encode_json(value): value for sample in restored for value in values_at(sample, path)}
        # The first value also fills the samples that vary something else, so it should be one that works.
        probes[path] = [*islice(values.values(), _MAX_ROUND_TRIPS), *probes[path]]


def _with_values(sample: Json, values: dict[FieldPath, Json]) -> Json:
    for path, value in values.items():
        sample = remove_value(sample, path) if value is ABSENT else put_value(sample, path, value)
    return sample


def _sort_by_length(values: list[Json]) -> list[Json]:
    """Also drops repeated values."""
    distinct = {encode_json(value): value for value in values}
    return [distinct[text] for text in sorted(distinct, key=len)]
