"""Checks a renamed parameter, and the steps of any plan that would lose a value or break a correct new call."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.diff.conversions.schema_field import SchemaField
from mcpver.diff.renames.splits import rules_out_value
from mcpver.findings.finding import Finding, Witness
from mcpver.migrations.declarations import Migration, NameChange, ParameterChange
from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.plan import Branch
from mcpver.migrations.proof.paths import find_origin, list_origins
from mcpver.migrations.proof.samples import generate_samples, list_probes
from mcpver.migrations.proof.trial import PlanTrial, TrialRun
from mcpver.migrations.schema_lookup import declares, is_required, keyword_at, types_at
from mcpver.migrations.steps.moves import MoveValues
from mcpver.migrations.steps.replace_values import ReplaceValues
from mcpver.migrations.steps.select import SelectBranch
from mcpver.migrations.steps.step import Step
from mcpver.migrations.steps.supply import DropValue
from mcpver.migrations.steps.value_editing import ABSENT
from mcpver.release.gate.migration_findings import GateRemedy, migration_finding
from mcpver.release.gate.misfits.context import (
    CORRECT_OR_DELETE,
    MisfitContext,
    has_room_for,
    make_misfit,
    suggest_backdating,
    suggest_edit,
)
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.errors import closest_word
from mcpver.support.field_path import FieldPath, format_path
from mcpver.support.json_value import JsonObject, as_text


def check_parameter(context: MisfitContext, entry: ParameterChange) -> Iterator[Finding]:
    """Finds what is wrong with the rename of a parameter that is not retired."""
    branches = [branch for branch in context.plan_with(entry).branches if branch.target in context.listed]
    if not branches:
        message = f"is renamed on a {context.kind} that the server does not list"
        yield make_misfit(entry, message, context.suggest_ending(entry), "tool")
        return
    path = read_path(entry.old, context.old_schema(entry.tool))
    if any(_is_dropped(branch, path) or branch.problems for branch in branches):
        return
    arriving = [b for b in branches if has_room_for(context.new_schema(b.target), b.find_destination(path))]
    branch = (arriving or branches)[-1]
    destination, schema = branch.find_destination(path), context.new_schema(branch.target)
    new = format_path(destination, quote=False)
    if destination == path:
        yield make_misfit(entry, "its renames lead in a cycle", CORRECT_OR_DELETE, "cycle")
    elif not arriving:
        free = set(Parameters(schema).names) - set(Parameters(context.old_schema(entry.tool)).names)
        remedy = suggest_edit(entry, to=closest_word(new, sorted(free)) or "NEW")
        yield make_misfit(
            entry, f"is renamed to {new}, which is no parameter of {branch.target}", remedy, new
        )
    elif branch.target not in context.in_baseline or declares(context.old_schema(branch.target), path):
        return
    elif declares(schema, path):
        yield report_reused_parameter(entry, new)
    elif not entry.since and not _follows_another_rename(context, entry):
        remedy = suggest_backdating(entry, "if it is older")
        yield make_misfit(entry, "is renamed, but the last release had no such parameter", remedy, "unknown")


def report_reused_parameter(entry: Migration, new: str) -> Finding:
    """Reports a parameter that the server has again, although calls that use it are rewritten."""
    message = f"is declared renamed to {new}, but the server has it again"
    return migration_finding(entry, "name-reused", message, GateRemedy("give the parameter another name"))


def _is_dropped(branch: Branch, path: FieldPath) -> bool:
    return any(
        origin == path and isinstance(step, DropValue) for origin, step in list_origins(branch.applied_steps)
    )


def _follows_another_rename(context: MisfitContext, entry: ParameterChange) -> bool:
    new_parameters = {(other.tool, other.new) for other in context.migrations.rename_param}
    return (entry.tool, entry.old) in new_parameters or entry.tool in context.new_names


def check_moves(context: MisfitContext, name: str) -> Iterator[Finding]:
    """Finds the moves of one name that cannot be made, or that send two parameters to one place."""
    is_current = name in context.in_baseline
    plan = context.get_trial(name).plan if is_current else context.pair.plan_for_any_caller(name)
    for branch in plan.branches:
        for entry, problem in branch.problems:
            yield make_misfit(entry, problem, CORRECT_OR_DELETE, problem)
        yield from _find_shared_targets(branch, context.old_schema(name))


def _find_shared_targets(branch: Branch, old_schema: JsonObject) -> Iterator[Finding]:
    """Switches may share a target. The plan refuses a call in which they contradict one another."""
    steps = [planned.step for planned in branch.steps]
    switches = {origin for origin, step in list_origins(steps) if _maps_switch(step, old_schema, origin)}
    for index, planned in enumerate(branch.steps):
        step = planned.step
        if not isinstance(step, MoveValues):
            continue
        moved = {move.old for move in step.moves}
        arrivals: dict[FieldPath, FieldPath] = {}
        for move, source in zip(step.moves, planned.sources, strict=True):
            origin = find_origin(step.parents + move.old, steps[:index])
            if source.migration.retired or not declares(old_schema, origin):
                continue
            rival = arrivals.setdefault(move.new, origin)
            # A parameter that stays may be another spelling of this one, but not if callers must give both.
            staying = find_origin(step.parents + move.new, steps[:index])
            if move.new not in moved and is_required(old_schema, origin) and is_required(old_schema, staying):
                rival = staying
            if rival != origin and not switches >= {rival, origin}:
                target = format_path(step.parents + move.new)
                both = f"{format_path(rival)} and {format_path(origin)}"
                message = f"forwards both {both} as {target}, so one value is lost"
                yield make_misfit(source.migration, message, CORRECT_OR_DELETE, ["shared", target])


def _maps_switch(step: Step, old_schema: JsonObject, path: FieldPath) -> bool:
    """Tells whether a step gives a boolean another value for true."""
    is_boolean = types_at(old_schema, path) - {"null"} == {"boolean"}
    return is_boolean and isinstance(step, ReplaceValues) and step.convert(True) not in (True, ABSENT)


def check_new_calls(context: MisfitContext, name: str) -> Iterator[Finding]:
    """Finds the migrations that would break a correct call of a name that the server lists."""
    plan, schema = context.pair.plan_for_any_caller(name), context.new_schema(name)
    if plan.is_empty:
        return
    trial = PlanTrial(plan, context.listed[name], context.listed)
    probes = list_probes(origin for branch in plan.branches for origin in list_origins(branch.applied_steps))
    for branch in plan.branches:
        for condition in branch.conditions:
            if declares(schema, condition.path) and not _is_given_up_in_words(schema, condition):
                probes.setdefault(condition.path, []).append(condition.value)
    samples = sorted(generate_samples(schema, probes, is_input=True), key=lambda sample: len(str(sample)))
    for run in filter(None, map(trial.run_call, samples)):
        if finding := _explain_broken_call(trial, run, schema):
            yield replace(finding, witness=Witness("input", "rejected", run.given))


def _is_given_up_in_words(schema: JsonObject, condition: SelectBranch) -> bool:
    """A parameter without an enum may list its values in its description. A call with another is not correct."""
    if not isinstance(condition.value, str) or SchemaField(schema, condition.path).choices:
        return False
    return rules_out_value(as_text(keyword_at(schema, condition.path, "description")), condition.value)


def _explain_broken_call(trial: PlanTrial, run: TrialRun, schema: JsonObject) -> Finding | None:
    if run.branch and run.branch.renames:
        rename: NameChange = run.branch.renames[0]
        selection = " and ".join(condition.describe() for condition in run.branch.conditions)
        message = f"sends the calls with {selection} to {rename.new}, but the server still accepts them under this name"
        remedy = GateRemedy(f"take that value out of {rename.old}, or {CORRECT_OR_DELETE.advice}")
        return make_misfit(rename, message, remedy, "new calls")
    used = trial.plan.convert_call(run.given).used
    if not used or not (run.refusal or run.faults):
        return None
    entry = used[-1]
    if (
        run.refusal
        and isinstance(entry, ParameterChange)
        and not is_required(schema, read_path(entry.old, schema))
    ):
        return None  # The server takes both spellings for a while, and this call gives them different values.
    cause = run.refusal or f"{format_path(run.faults[0].path)} {run.faults[0].reason} once it is rewritten"
    message = f"would break a correct call of the {trial.plan.kind} as it is now: {cause.removesuffix('.')}"
    return make_misfit(entry, message, CORRECT_OR_DELETE, "new calls")
