"""Narrows a verdict to a pull request, by leaving out what its base branch has decided already."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from mcpver.config.tables import Config
from mcpver.findings.finding import Comparison, Finding, Size
from mcpver.migrations.declarations import target_of
from mcpver.release.gate.gate_input import GateInput, replace_migrations
from mcpver.release.gate.migration_findings import describe_migration
from mcpver.release.gate.verdict import BaseOutcome, GateVerdict, judge_release, write_change_notes
from mcpver.release.gate.versions import find_version_problem
from mcpver.release.store.records import Approval
from mcpver.support.phrasing import join_names, plural


class CommittedProject(Struct, frozen=True, kw_only=True):
    """What a project had decided at one commit."""

    config: Config
    # The sign-offs that waited for a release.
    approvals: frozenset[Approval]
    # The versions of its recorded releases.
    versions: frozenset[str]


class BaseBranch(Struct, frozen=True, kw_only=True):
    """The branch that a pull request will merge into."""

    ref: str
    # The project at the merge base, and at the branch's last commit. None where there is none to read.
    fork: CommittedProject | None
    tip: CommittedProject | None
    # The pull request touches what the coming version is read from.
    may_change_version: bool
    notes: tuple[str, ...] = ()


def narrow_to_pull_request(gate: GateInput, verdict: GateVerdict, base: BaseBranch) -> GateVerdict:
    """Leaves out what the base has signed off or declared, and warns of problems that are not this change's."""
    decided: set[str] = set()
    for project in (base.fork,) if base.tip == base.fork else (base.fork, base.tip):
        if project:
            decided |= _find_signed_off(gate, verdict, project) | _find_declared(gate, verdict, project)
    whole = verdict.comparison
    own = _leave_out(whole, decided)
    excused = [f for f in own.findings if f.blocks and _is_excused(f, gate, verdict, own, base)]
    findings = tuple(finding for finding in own.findings if finding not in excused)

    left_out = len(whole.findings) - len(own.findings)
    withdrawn = tuple(_list_withdrawn(gate, base.fork)) if base.fork else ()
    outdated = set(write_change_notes(gate, whole, verdict.migrations, verdict.version))
    notes = (
        *map(_write_warning, excused),
        *(f"This change takes away {decision}, which {base.ref} has." for decision in withdrawn),
        *_write_base_notes(gate, base, left_out),
        *write_change_notes(gate, own, verdict.migrations, verdict.version),
        *(note for note in whole.notes if note not in outdated),
    )
    changes_policy = base.fork is not None and base.fork.config.policy != gate.config.policy
    outcome = BaseOutcome(
        ref=base.ref,
        left_out=left_out,
        withdrawn=withdrawn,
        has_decisions=changes_policy or bool(withdrawn) or any(f.signed_off or f.migration for f in findings),
    )
    return replace(
        verdict,
        comparison=replace(own, findings=findings, notes=notes),
        approvals=tuple(approval for approval in verdict.approvals if approval.fingerprint not in decided),
        base=outcome,
    )


def _find_signed_off(gate: GateInput, verdict: GateVerdict, project: CommittedProject) -> set[str]:
    """Gives the fingerprints of the findings whose very sign-off the base has too."""
    known = set(project.approvals)
    if gate.baseline.stamp.version in project.versions:
        known.update(gate.baseline.record.approvals)
    return {approval.fingerprint for approval in verdict.approvals if approval in known}


def _find_declared(gate: GateInput, verdict: GateVerdict, project: CommittedProject) -> set[str]:
    """Gives the fingerprints of the findings that the base's migrations account for in the same way."""
    theirs = verdict
    if project.config.migrations != gate.config.migrations:
        config = replace_migrations(gate.config, project.config.migrations)
        theirs = judge_release(replace(gate, config=config), suggests_conversions=False)
    declared = {f.fingerprint for f in theirs.comparison.findings if _is_declared(f)}
    # A finding's fingerprint does not cover all of its migration, such as the mode or the sunset.
    their_entries = theirs.migrations.by_key()
    edited = {
        (entry.key.kind, entry.key.name)
        for entry in verdict.migrations.entries()
        if their_entries.get(entry.key, entry) != entry
    }
    return {
        f.fingerprint
        for f in verdict.comparison.findings
        if _is_declared(f) and f.fingerprint in declared and (f.kind, f.name) not in edited
    }


def _is_declared(finding: Finding) -> bool:
    return finding.signed_off == "migration" or (finding.level == "compatible" and bool(finding.migration))


def _leave_out(comparison: Comparison, decided: set[str]) -> Comparison:
    """Drops these findings, and all else that is said of a name that has no finding left."""
    findings = tuple(f for f in comparison.findings if f.blocks or f.fingerprint not in decided)
    names = {(finding.kind, finding.name) for finding in findings}
    has_changes = any(not finding.is_problem for finding in findings)
    return replace(
        comparison,
        findings=findings,
        renames=tuple(r for r in comparison.renames if names & {(r.kind, r.old), (r.kind, r.new)}),
        coverage=tuple(entry for entry in comparison.coverage if (entry.kind, entry.name) in names),
        size=comparison.size
        if has_changes
        else Size(comparison.size.old_tokens, comparison.size.new_tokens, {}),
    )


def _is_excused(
    problem: Finding, gate: GateInput, verdict: GateVerdict, own: Comparison, base: BaseBranch
) -> bool:
    """Tells whether a problem comes from the calendar, or from other people's changes."""
    if problem.rule == "sunset-passed":
        return True
    if base.fork is None:
        return False
    theirs, ours = base.fork.config, gate.config
    if problem.rule == "sunset-too-soon":
        # The notice period of an unreleased migration gets shorter every day.
        entry = theirs.by_key().get(problem.migration)
        is_same_entry = entry is not None and entry == ours.by_key().get(problem.migration)
        return is_same_entry and theirs.policy.min_deprecation_days >= ours.policy.min_deprecation_days
    if problem.rule == "version-too-small":
        is_forced = gate.pending is not None and gate.pending.is_forced
        if (
            base.may_change_version
            or is_forced
            or (theirs.server, theirs.policy) != (ours.server, ours.policy)
        ):
            return False
        version = verdict.pending or verdict.version
        return find_version_problem(gate, version, verdict.proposed, own.bump, ships=False) is None
    return False


def _write_warning(problem: Finding) -> str:
    return f"Warning: {problem.name}: {problem.message}. Before the next release: {problem.remedy}"


def _list_withdrawn(gate: GateInput, fork: CommittedProject) -> Iterator[str]:
    """Names the migrations and sign-offs that the pull request deletes. Those may leave no finding behind."""
    declared = gate.config.by_key()
    for entry in fork.config.entries():
        if entry.key not in declared:
            yield f"the migration of {target_of(entry)} ({describe_migration(entry)})"
    if gate.baseline.stamp.version not in fork.versions:
        return  # It records a release, which uses up the sign-offs.
    signed = {approval.fingerprint for approval in gate.approvals}
    for approval in sorted(fork.approvals, key=lambda approval: (approval.name, approval.fingerprint)):
        if approval.fingerprint not in signed:
            yield f"the sign-off of {approval.name} ({approval.rule})"


def _write_base_notes(gate: GateInput, base: BaseBranch, left_out: int) -> Iterator[str]:
    yield from base.notes
    if left_out:
        yield f"Left out {plural(left_out, 'change')} that {base.ref} has already signed off or declared."
    if base.fork is None or base.tip is None:
        return
    if unmerged := sorted(base.tip.versions - base.fork.versions - gate.lineage.stamps.keys()):
        yield f"{base.ref} has since released {join_names(unmerged, 5)}. Merge it to check against that."
