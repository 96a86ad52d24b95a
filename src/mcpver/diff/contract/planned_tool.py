"""Compares one old tool or prompt with what its calls reach through its plan."""

from collections.abc import Sequence

from msgspec.structs import replace

from mcpver.diff.contract.definitions import compare_definitions
from mcpver.diff.contract.planned_findings import WHOLE_SCHEMA_RULES, PlannedSide
from mcpver.diff.contract.schemas import SchemaComparison, compare_schemas
from mcpver.findings.finding import Finding, Witness
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.plan import Branch
from mcpver.migrations.proof.paths import list_moves, list_origins
from mcpver.migrations.proof.schema_views import (
    SchemaPair,
    omit_fixed_arguments,
    select_calls,
    view_inputs,
    view_outputs,
)
from mcpver.migrations.proof.trial import PlanTrial
from mcpver.migrations.steps.moves import Nest, Unnest
from mcpver.migrations.steps.select import SelectBranch
from mcpver.migrations.steps.step import Step
from mcpver.migrations.steps.supply import DropValue
from mcpver.migrations.steps.value_editing import ABSENT, value_at
from mcpver.support.field_path import format_path, path_as_pointer
from mcpver.support.json_value import JsonObject, as_object
from mcpver.support.phrasing import join_names, show_value


def compare_through_branch(
    subject: FindingSubject, trial: PlanTrial, branch: Branch, open_enums: Sequence[str]
) -> SchemaComparison:
    """Compares an old definition with the target of one branch, for the calls that take that branch."""
    old, new = trial.old, trial.new[branch.target]
    steps, taken = trial.list_steps(branch), _list_earlier_conditions(trial, branch)
    inputs = _pair_schemas(old, new, "inputSchema")
    if inputs is None or not (steps or taken):
        comparison = compare_definitions(subject, old, new, open_enums, {})
    else:
        comparison = _compare_arguments(subject, trial, branch, open_enums)
    outputs = _pair_schemas(old, new, "outputSchema")
    if outputs and branch.result_steps:
        views = view_outputs(outputs, [planned.step for planned in branch.result_steps])
        side = replace(subject, side="output")
        planned = compare_schemas(side, views.old, views.new, open_enums).findings
        comparison = replace(
            comparison, findings=_reconcile(side, trial, branch, comparison.findings, planned)
        )
    if branch.conditions:
        scope = " and ".join(condition.describe() for condition in branch.conditions)
        findings = [replace(f, detail=f"{f.detail} (with {scope})") for f in comparison.findings]
        comparison = replace(comparison, findings=findings)
    return comparison


def find_untaken_calls(subject: FindingSubject, trial: PlanTrial) -> list[Finding]:
    """Reports the old calls that no part of a split takes."""
    untaken = [run.given for run in trial.call_runs if run.branch is None]
    if not untaken:
        return []
    selections = set()
    for arguments in untaken:
        values = {format_path(path): value_at(arguments, path) for path in trial.selector_paths}
        words = [f"no {k}" if v is ABSENT else f"{k} = {show_value(v)}" for k, v in values.items()]
        selections.add(" and ".join(words))
    path = trial.selector_paths[0]
    finding = replace(subject, side="input").finding(
        "input-narrowed",
        f"no part of the split takes a call with {join_names(sorted(selections), 3)}",
        path=path_as_pointer(path),
        place=format_path(path, quote=False),
        old=sorted(selections),
        witness=Witness("input", "rejected", untaken[0]),
    )
    return [finding]


def moves_everything(steps: Sequence[Step]) -> bool:
    """Tells whether the steps put all arguments into one object, as a dispatcher takes them, or out of one."""
    return any(isinstance(step, Nest | Unnest) for step in steps)


def _compare_arguments(
    subject: FindingSubject, trial: PlanTrial, branch: Branch, open_enums: Sequence[str]
) -> SchemaComparison:
    """Compares two whole definitions, with their input schemas seen through the branch."""
    old, new, steps = trial.old, trial.new[branch.target], trial.list_steps(branch)
    inputs = SchemaPair(old["inputSchema"], new["inputSchema"])
    views = view_inputs(inputs, steps, _list_earlier_conditions(trial, branch))
    moved = {
        format_path(origin, quote=False): format_path(destination, quote=False)
        for origin, destination in list_moves(steps).items()
    }
    if moves_everything(steps):
        # Compared directly, every parameter would seem to be removed.
        direct_inputs, declared = views, {}
    else:
        direct_inputs = SchemaPair(select_calls(inputs.old, steps), omit_fixed_arguments(inputs.new, steps))
        # A dropped parameter has no successor, so none may be guessed.
        dropped = [path for path, step in list_origins(steps) if isinstance(step, DropValue)]
        declared = {format_path(path, quote=False): "" for path in dropped} | moved
    direct = compare_definitions(
        subject,
        old | {"inputSchema": direct_inputs.old},
        new | {"inputSchema": direct_inputs.new},
        open_enums,
        declared,
    )
    side = replace(subject, side="input")
    planned = compare_schemas(side, views.old, views.new)
    findings = _reconcile(side, trial, branch, direct.findings, planned.findings)
    renamed = {origin: destination for origin, destination in moved.items() if origin != destination}
    guesses = {origin: direct.renamed.get(origin, planned.renamed[origin]) for origin in planned.guessed}
    return replace(planned, findings=findings, renamed=renamed | guesses)


def _reconcile(
    subject: FindingSubject, trial: PlanTrial, branch: Branch, direct: list[Finding], planned: list[Finding]
) -> list[Finding]:
    """Replaces the direct findings on one side of a definition."""
    own = [finding for finding in direct if finding.side == subject.side]
    if any(finding.rule in WHOLE_SCHEMA_RULES for finding in own):
        return direct
    others = [finding for finding in direct if finding.side != subject.side]
    return others + PlannedSide(subject, trial, branch).reconcile(own, planned)


def _list_earlier_conditions(trial: PlanTrial, branch: Branch) -> list[SelectBranch]:
    """Lists the values of single arguments that send a call of this branch to an earlier one instead."""
    taken = []
    for earlier in trial.plan.branches:
        if earlier is branch:
            break
        further = [condition for condition in earlier.conditions if condition not in branch.conditions]
        if len(further) == 1:
            taken += further
    return taken


def _pair_schemas(old: JsonObject, new: JsonObject, key: str) -> SchemaPair | None:
    if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
        return SchemaPair(as_object(old[key]), as_object(new[key]))
    return None
