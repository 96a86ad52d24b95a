"""Compares the lists of things that are called by name: tools, and prompts read as tools."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

from msgspec.structs import replace

from mcpver.diff.acceptance.check import check_acceptance
from mcpver.diff.contract.coverage import list_broken_calls, list_pin_only_calls, list_refused_calls
from mcpver.diff.contract.definitions import check_definition, compare_definitions, find_new_refusals
from mcpver.diff.contract.pairing_by_name import PairedEntries
from mcpver.diff.contract.schemas import SchemaComparison
from mcpver.diff.renames.declared import resolve_successors
from mcpver.diff.renames.guessed import view_guess
from mcpver.findings.finding import Coverage, CoverageGap, Finding, Rename
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import EntryKind
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import show_value
from mcpver.support.progress import track

if TYPE_CHECKING:
    from mcpver.migrations.proof.release_pair import ReleasePair

ComparisonPart: TypeAlias = Finding | Rename | Coverage


class CallableComparer:
    """Compares the removed, added and changed tools, or prompts, of two contracts."""

    def __init__(
        self,
        kind: EntryKind,
        entries: PairedEntries,
        open_enums: Sequence[str],
        pair: "ReleasePair | None",
        revision: str | None,
    ) -> None:
        """`pair` plans the old calls, if there are migrations.

        `revision` is the protocol revision under which the new entries were listed, if that is known.
        """
        self._kind, self._entries, self._open_enums = kind, entries, open_enums
        self._pair, self._revision = pair, revision
        self._added = {tool["name"]: tool for tool in entries.added}
        self._new = self._added | {new["name"]: new for _, new in entries.kept}

    def compare(self, migrations: Migrations) -> Iterator[ComparisonPart]:
        """Give the findings, the renames, and the coverage of each old name that changed."""
        successors = resolve_successors(self._kind, self._entries, migrations, self._pair)
        for old in track(self._entries.removed, f"Comparing the renamed {self._kind}s"):
            yield from self._compare_removed(old, successors.get(old["name"], []))

        taken = {rename.new for renames in successors.values() for rename in renames}
        for name in sorted(self._added.keys() - taken):
            subject = FindingSubject(self._kind, name)
            yield subject.finding(f"{self._kind}-added", f"{self._kind} added")
            yield from check_definition(subject, self._added[name], self._revision)
            yield from find_new_refusals(subject, None, self._added[name])

        planned = self._pair.names if self._pair else frozenset()
        for old, new in track(self._entries.changed, f"Comparing the changed {self._kind}s"):
            if old["name"] in successors and not successors[old["name"]][0].declared:
                yield from self._compare_with_guesses(old, successors.pop(old["name"]))
            if old["name"] not in planned:
                yield from self._compare_changed(old, new)
        migrated = [(old, new) for old, new in self._entries.kept if old["name"] in planned]
        for old, new in track(migrated, "Proving the migrations"):
            yield from self._compare_through_plan(old, successors.get(old["name"], []), kept=new)

    def _compare_removed(self, old: JsonObject, renames: list[Rename]) -> Iterator[ComparisonPart]:
        if renames and renames[0].declared:
            yield from self._compare_through_plan(old, renames)
            return
        subject = FindingSubject(self._kind, old["name"])
        if renames:
            yield from self._compare_with_guesses(old, renames)
        else:
            yield subject.finding(f"{self._kind}-removed", f"{self._kind} removed")
        gap = CoverageGap("it is gone, and has no declared successor")
        yield Coverage(kind=self._kind, name=subject.name, targets=(), failing=(gap,))

    def _compare_changed(self, old: JsonObject, new: JsonObject) -> Iterator[ComparisonPart]:
        subject = FindingSubject(self._kind, old["name"])
        comparison = compare_definitions(subject, old, new, self._open_enums, {})
        findings = comparison.findings + check_acceptance(
            subject, old, new, self._revision, comparison.findings
        )
        yield from findings
        if comparison.renamed:
            yield _make_parameter_rename(subject, comparison)
        failing = tuple(list_broken_calls(findings))
        yield Coverage(kind=self._kind, name=subject.name, targets=(subject.name,), failing=failing)

    def _compare_with_guesses(self, old: JsonObject, renames: list[Rename]) -> Iterator[ComparisonPart]:
        """`renames` has one guess, or one for each part of a split."""
        subject = FindingSubject(self._kind, old["name"])
        is_split = bool(renames[0].when)
        yield _make_split_finding(subject, renames) if is_split else _make_rename_finding(subject, renames[0])
        changes: dict[str, Finding] = {}
        for rename in renames:
            new = self._new[rename.new]
            comparison = compare_definitions(subject, *view_guess(rename, old, new), self._open_enums, {})
            findings = comparison.findings
            if _is_merge(rename) or is_split:
                findings = [_with_selecting_arguments(f, rename.when) for f in _keep_major_changes(findings)]
            findings = findings + check_acceptance(subject, old, new, self._revision, findings)
            changes |= {finding.fingerprint: finding for finding in findings}
            yield replace(
                rename, params=rename.params | comparison.renamed, guessed_params=comparison.guessed
            )
        yield from changes.values()

    def _compare_through_plan(
        self, old: JsonObject, renames: list[Rename], kept: JsonObject | None = None
    ) -> Iterator[ComparisonPart]:
        """`renames` has one for each branch that leaves the name, and `kept` is the tool that still has it."""
        # A comparison without migrations starts faster without these.
        from mcpver.diff.contract.planned_tool import (
            compare_through_branch,
            find_untaken_calls,
            moves_everything,
        )
        from mcpver.migrations.proof.trial import get_trial

        assert self._pair
        subject = FindingSubject(self._kind, old["name"])
        definitions = ChainMap({subject.name: kept}, self._new) if kept else self._new
        trial = get_trial(self._pair.plan_for_old_callers(subject.name), old, definitions)
        is_split = any(rename.when for rename in renames)
        if renames:
            yield (
                _make_split_finding(subject, renames)
                if is_split
                else _make_rename_finding(subject, renames[0])
            )
        all_changes = find_untaken_calls(subject, trial)
        yield from all_changes
        branches = [branch for branch in trial.plan.branches if branch.target in definitions]
        waiting_renames = iter(renames)
        for branch in branches:
            comparison = compare_through_branch(subject, trial, branch, self._open_enums)
            findings = comparison.findings
            if branch.renames:
                rename = next(waiting_renames)
                yield replace(
                    rename, params=rename.params | comparison.renamed, guessed_params=comparison.guessed
                )
                if _is_merge(rename) or is_split or moves_everything(branch.applied_steps):
                    findings = _keep_major_changes(findings)
            elif comparison.renamed:
                yield _make_parameter_rename(subject, comparison)
            refusals = check_acceptance(subject, old, definitions[branch.target], self._revision, findings)
            yield from findings + refusals
            all_changes = all_changes + comparison.findings + refusals
        if kept != old or not trial.plan.is_empty:
            yield Coverage(
                kind=self._kind,
                name=subject.name,
                targets=tuple(dict.fromkeys(branch.target for branch in branches)),
                family=renames[0].family if renames else None,
                failing=(*list_broken_calls(all_changes), *list_refused_calls(trial)),
                pin_only=tuple(list_pin_only_calls(self._pair, trial)),
            )


def _make_parameter_rename(subject: FindingSubject, comparison: SchemaComparison) -> Rename:
    return Rename(
        kind=subject.kind,
        old=subject.name,
        new=subject.name,
        confidence=comparison.confidence,
        declared=not comparison.guessed,
        params=comparison.renamed,
        guessed_params=comparison.guessed,
    )


def _with_selecting_arguments(finding: Finding, when: JsonObject) -> Finding:
    """A part of a split is compared without the arguments that select it, and an old call needs them."""
    witness = finding.witness
    if witness is None or witness.side != "input" or not isinstance(witness.value, dict):
        return finding
    return replace(finding, witness=replace(witness, value=when | witness.value))


def _is_merge(rename: Rename) -> bool:
    return rename.merge and rename.kind == "tool"


def _keep_major_changes(findings: list[Finding]) -> list[Finding]:
    """For a successor that does more than the old tool, or less: its other parameters and its text must differ."""
    return [finding for finding in findings if finding.bump == "major" and not finding.word_diff]


def _make_rename_finding(subject: FindingSubject, rename: Rename) -> Finding:
    if _is_merge(rename):
        rule, message = "tool-merged", f"merged into {rename.new}"
    else:
        rule, message = f"{subject.kind}-renamed", f"renamed to {rename.new}"
    if rename.constants:
        message += f" with {_show_arguments(rename.constants)}"
    if rename.declared:
        return replace(subject.finding(rule, message, new=rename.new), signed_off="migration")
    return subject.finding(rule, f"probably {message}", new=rename.new)


def _make_split_finding(subject: FindingSubject, renames: list[Rename]) -> Finding:
    parts = [f"{r.new} (for {_show_arguments(r.when) or 'other calls'})" for r in renames]
    rule = "tool-split" if subject.kind == "tool" else "prompt-renamed"
    message, names = f"split into {', '.join(parts)}", sorted(rename.new for rename in renames)
    if renames[0].declared:
        return replace(subject.finding(rule, message, new=names), signed_off="migration")
    return subject.finding(rule, f"probably {message}", new=names)


def _show_arguments(arguments: JsonObject) -> str:
    return ", ".join(f"{name} = {show_value(value)}" for name, value in arguments.items())
