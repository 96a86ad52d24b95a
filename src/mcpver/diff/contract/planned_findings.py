"""Decides which findings on a schema a plan explains, and finds the breaks that remain in spite of it.

There are two comparisons. The direct one shows what changed in the contract. The one through the plan shows
what an old caller still meets. A break that only the first has is signed off by the migration. Execution has
the last word: it checks each witness, and sample values show any break that converting the schemas missed.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from mcpver.findings.finding import UNDECIDED, Finding, Witness
from mcpver.findings.rule_groups import DEFAULT_RULES, LOST_PARAMETER_RULES
from mcpver.findings.subject import FindingSubject, reclassify_finding
from mcpver.migrations.plan import Branch
from mcpver.migrations.proof.paths import (
    CONVERTING_STEPS,
    is_within,
    list_destinations,
    list_moves,
    list_origins,
    overlaps,
)
from mcpver.migrations.proof.schema_views import restore_call, undo_steps
from mcpver.migrations.proof.trial import PlanTrial, TrialRun
from mcpver.migrations.schema_lookup import types_at
from mcpver.migrations.steps.step import Step
from mcpver.migrations.steps.supply import CopyValue, SupplyDefault
from mcpver.migrations.steps.value_editing import JSON_TYPES
from mcpver.support.field_path import FieldPath, format_path, path_as_pointer
from mcpver.support.json_value import Json, as_object, pointer_keys

# With one of these there is no schema to see through the plan.
WHOLE_SCHEMA_RULES = frozenset(
    {"schema-invalid", "schema-collapsed", "schema-restored", "output-schema-added", "output-schema-removed"}
)


class PlannedSide:
    """The arguments, or the result, of one branch of a plan."""

    def __init__(self, subject: FindingSubject, trial: PlanTrial, branch: Branch) -> None:
        self._subject, self._trial, self._branch = subject, trial, branch
        self._is_input = subject.side == "input"
        if self._is_input:
            self._steps = trial.list_steps(branch)
            self._runs = [run for run in trial.call_runs if run.branch is branch]
            by_old_path, by_new_path = list_origins(self._steps), list_destinations(self._steps)
            self._moves = list_moves(self._steps)
        else:
            self._steps = [planned.step for planned in branch.result_steps]
            self._runs = trial.run_sample_results(branch)
            by_old_path, by_new_path = list_destinations(self._steps), list_origins(self._steps)
            self._moves = {old: new for new, old in list_moves(self._steps).items()}
        self._conversions = [(path, step) for path, step in by_old_path if isinstance(step, CONVERTING_STEPS)]
        self._touched = [
            *self._moves,
            *self._moves.values(),
            *(path for path, _ in by_old_path + by_new_path),
        ]
        if self._is_input:
            self._touched += trial.selector_paths

    def reconcile(self, direct: list[Finding], planned: list[Finding]) -> list[Finding]:
        """Merges the findings of the direct comparison with those of the comparison through the plan."""
        direct_breaks = [finding for finding in direct if _is_break(finding)]
        remaining = []
        for finding in self._choose_versions(direct_breaks, [f for f in planned if _is_break(f)]):
            if confirmed := self._confirm(finding):
                remaining.append(confirmed)
        excused = [finding for finding in planned if finding.rule == "open-enum-extended"]
        remaining += self._find_missed_breaks([*remaining, *excused])

        findings = [finding for finding in direct if not _is_break(finding)]
        places = {finding.path for finding in remaining if finding.rule not in DEFAULT_RULES}
        defaults = {finding.path for finding in remaining if finding.rule in DEFAULT_RULES}
        for finding in direct_breaks:
            if finding.path not in (defaults if finding.rule in DEFAULT_RULES else places):
                findings += self._explain(finding)
        return findings + remaining + _find_moved_wording(direct, planned)

    def _choose_versions(self, direct: list[Finding], planned: list[Finding]) -> Iterator[Finding]:
        """Prefers the direct form of a finding on an unconverted value, because stored sign-offs name that."""
        seen = set()
        for finding in planned:
            same = [other for other in direct if (other.rule, other.path) == (finding.rule, finding.path)]
            if not same or self._is_converted(finding) or finding.rule == "parameter-renamed":
                same = [finding]
            for version in same:
                if version.fingerprint not in seen:
                    seen.add(version.fingerprint)
                    yield version

    def _is_converted(self, finding: Finding) -> bool:
        paths = [path for path, _ in self._conversions]
        return overlaps(finding.path, paths + self._trial.selector_paths if self._is_input else paths)

    def _confirm(self, finding: Finding) -> Finding | None:
        """Gives the finding with a witness that execution bears out, or None if execution refutes it."""
        supplied = [
            path_as_pointer(path) for path, step in self._conversions if isinstance(step, SupplyDefault)
        ]
        if finding.rule in DEFAULT_RULES and finding.path in supplied:
            return None
        if finding.rule == "type-lost" and self._has_type_only_from_step(finding):
            return None
        witness = finding.witness
        if witness is None or witness.kind == "missing":
            return finding
        runs = self._run_witness(finding.path, witness.value)
        if witness.kind == "default":
            return replace(finding, witness=replace(witness, value=runs[0].given) if runs else None)
        is_lost = finding.rule in LOST_PARAMETER_RULES
        for run in runs if is_lost else [*runs, *self._runs]:
            if overlaps(finding.path, [fault.path for fault in run.faults]):
                return replace(finding, witness=self._make_witness(run))
        if is_lost:
            return replace(finding, witness=Witness("input", "ignored", runs[0].given) if runs else None)
        if runs and overlaps(finding.path, self._touched):
            return None
        if self._is_converted(finding):
            # The converted schema allows more than the step can give, so the break may not be real.
            detail = f"{finding.detail}; undecided whether a converted value can meet that"
            return replace(reclassify_finding(finding, UNDECIDED), detail=detail, witness=None)
        return replace(finding, witness=None)

    def _has_type_only_from_step(self, finding: Finding) -> bool:
        """A step gives its value a type, also where the old schema had none to lose."""
        old_schema = as_object(self._trial.old.get("inputSchema"))
        return any(
            is_within(finding.path, path_as_pointer(path)) and types_at(old_schema, path) == JSON_TYPES
            for path, _ in self._conversions
        )

    def _run_witness(self, pointer: str, viewed: Json) -> list[TrialRun]:
        """Runs the real values that a witness of the converted schemas may stand for."""
        restored = restore_call(viewed, self._steps) if self._is_input else undo_steps(viewed, self._steps)
        candidates = [restored, viewed]
        passing = next((run for run in self._runs if not run.refusal), None)
        if passing and pointer and isinstance(restored, dict):
            # Its other members may be values that no step can have given.
            key = pointer_keys(pointer)[0]
            others = {name: value for name, value in as_object(passing.given).items() if name != key}
            candidates.append(others | {key: restored[key]} if key in restored else others)
        runs = []
        for value in candidates:
            run = (
                self._trial.run_call(value) if self._is_input else self._trial.run_result(self._branch, value)
            )
            if run and run.branch is self._branch and not run.refusal:
                runs.append(run)
        return runs

    def _make_witness(self, run: TrialRun) -> Witness:
        if self._is_input:
            return Witness("input", "rejected", run.given)
        return Witness("output", "rejected", run.converted)

    def _find_missed_breaks(self, known: list[Finding]) -> list[Finding]:
        """Reports each place at which a sample fails, unless a finding covers it."""
        pointers = [finding.path for finding in known if _may_refuse_values(finding)]
        findings = []
        for run in self._runs:
            for fault in run.faults:
                if any(overlaps(pointer, [fault.path]) for pointer in pointers):
                    continue
                pointers.append(path_as_pointer(fault.path))
                findings.append(
                    self._subject.finding(
                        "input-narrowed" if self._is_input else "output-widened",
                        f"after the migration it {fault.reason}",
                        path=pointers[-1],
                        place=self._name_place(fault.path),
                        new=fault.reason,
                        witness=self._make_witness(run),
                    )
                )
        return findings

    def _name_place(self, path: FieldPath) -> str:
        if self._is_input:
            return format_path(path, quote=False) or "arguments"
        return format_path(("result", *path), quote=False)

    def _explain(self, finding: Finding) -> list[Finding]:
        """Signs off a direct finding that an old caller does not meet."""
        if not overlaps(finding.path, self._touched):
            return [finding]
        steps = [step for path, step in self._conversions if overlaps(finding.path, [path])]
        if finding.rule in DEFAULT_RULES and not any(isinstance(s, SupplyDefault | CopyValue) for s in steps):
            return []  # The default is the same after conversion.
        detail = self._describe_explanation(finding, steps)
        witness = None if self._branch.conditions else finding.witness
        return [replace(finding, signed_off="migration", detail=detail, witness=witness)]

    def _describe_explanation(self, finding: Finding, steps: Sequence[Step]) -> str:
        new_paths = {path_as_pointer(old): new for old, new in self._moves.items()}
        detail = finding.detail
        if finding.path in new_paths and finding.rule in ("parameter-removed", "output-field-removed"):
            detail = f"replaced by {format_path(new_paths[finding.path], quote=False)}"
        if steps and self._is_input:
            return f"{detail}; converted: {'; '.join(step.describe() for step in steps)}"
        return f"{detail}; converted back for old callers" if steps else detail


def _is_break(finding: Finding) -> bool:
    """A change of wording is none: no migration accounts for it."""
    return finding.blocks and not finding.word_diff


def _may_refuse_values(finding: Finding) -> bool:
    if finding.witness:
        return finding.witness.kind in ("rejected", "missing")
    if finding.rule in (UNDECIDED, "open-enum-extended", "null-dropped"):
        return True
    return finding.level == "breaking" and finding.rule not in DEFAULT_RULES


def _find_moved_wording(direct: list[Finding], planned: list[Finding]) -> list[Finding]:
    """Finds the edited descriptions of values that moved too far for the direct comparison to pair them."""
    removed = [finding.path for finding in direct if finding.rule == "parameter-removed"]
    return [f for f in planned if f.word_diff and any(is_within(f.path, outer) for outer in removed)]
