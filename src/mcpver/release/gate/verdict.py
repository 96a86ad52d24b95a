"""The gate's answer."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Finding, format_approve_command
from mcpver.migrations.declarations import Migrations
from mcpver.release.gate.changes import changes_since, surface_changes, with_approvals
from mcpver.release.gate.gate_input import GateInput, migrations_in_force
from mcpver.release.gate.record import with_since
from mcpver.release.gate.sunsets import find_sunset_problems
from mcpver.release.gate.validate_migrations import validate_migrations, validate_surfaces
from mcpver.release.gate.versions import (
    find_version_problem,
    may_choose_version,
    new_declared_version,
    propose_version,
    uses_calendar_versions,
)
from mcpver.release.store.records import Approval
from mcpver.support.phrasing import join_names
from mcpver.support.version import Version


class GateVerdict(Struct, frozen=True, kw_only=True):
    # Its findings are the changes, and the problems with how they are declared.
    comparison: Comparison
    migrations: Migrations
    # None for the first release.
    baseline: str | None
    # What this is meant to ship as, if that is said; and the least that it could.
    version: Version | None
    proposed: Version
    # The sign-offs that apply.
    approvals: tuple[Approval, ...]

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.comparison.findings if finding.blocks]


def judge_release(case: GateInput, version: Version | None = None, *, ships: bool = False) -> GateVerdict:
    """`version` overrides the declared one. `ships`: it is about to be recorded, so it needs a new version."""
    if case.is_first_release:
        return _judge_first_release(case)
    migrations = migrations_in_force(case.config.migrations, case.baseline.record.migrations, case.contract)
    comparison = changes_since(case.baseline, case.contract, migrations, case.config.policy.open_enums)
    findings = [
        *_deletions_unsigned(case, comparison),
        *case.behaviour,
        *case.beyond_baseline,
        *validate_migrations(case.baseline, case.contract, migrations),
        *surface_changes(case.baseline.record.surfaces, case.config.surface),
        *validate_surfaces(case.contract, case.config.surface),
        *find_sunset_problems(case, migrations),
    ]
    # Of two sign-offs of one change the later counts, and before that the one made for this line of releases.
    waiting = sorted(case.approvals, key=lambda a: (a.baseline == case.baseline.stamp.version, a.date))
    offered = (*(a for a in case.baseline.record.approvals if a.waiver), *waiting)
    comparison = replace(comparison, findings=with_approvals(findings, offered))
    version, proposed = version or new_declared_version(case), propose_version(case, comparison.bump)
    if ships and version is None and comparison.bump != "none" and may_choose_version(case):
        version = proposed
    problem = find_version_problem(case, version, proposed, comparison.bump, ships=ships)
    findings = [*map(_with_remedy, comparison.findings), *filter(None, [problem])]
    approved = {finding.fingerprint for finding in findings if finding.signed_off == "approval"}
    return GateVerdict(
        comparison=replace(
            comparison,
            findings=tuple(findings),
            notes=(*comparison.notes, *_remarks(case, comparison, migrations, version)),
        ),
        migrations=migrations,
        baseline=case.baseline.stamp.version,
        version=version,
        proposed=proposed,
        approvals=tuple({a.fingerprint: a for a in offered if a.fingerprint in approved}.values()),
    )


def _judge_first_release(case: GateInput) -> GateVerdict:
    """There is nothing to compare with, so any version will do, and only faults are findings."""
    version = Version.parse(case.baseline.stamp.version)
    # Its migrations are about names from before the history.
    dated = with_since(case.config.migrations, version.text)
    config = replace(
        case.config, rename=dated.rename, rename_param=dated.rename_param, deprecate=dated.deprecate
    )
    verdict = judge_release(replace(case, config=config, is_first_release=False))
    faults = [
        f for f in verdict.comparison.findings if f.level != "compatible" and f.rule != "version-too-small"
    ]
    comparison = replace(verdict.comparison, findings=tuple(faults))
    return replace(verdict, comparison=comparison, baseline=None, version=version, proposed=version)


def _deletions_unsigned(case: GateInput, comparison: Comparison) -> Iterator[Finding]:
    """`retired = true` is a decision. An entry that vanished from mcpver.toml may be an accident."""
    declared = case.config.by_key()
    deleted = {key for key, entry in case.released.items() if key not in declared and not entry.retired}
    for finding in comparison.findings:
        if finding.migration in deleted and finding.signed_off:
            yield replace(
                finding,
                signed_off=None,
                message=finding.message.replace(" retired", " was deleted from mcpver.toml"),
            )
        elif finding.rule == "tool-removed" and ("deprecate", "tool", finding.name, "") in deleted:
            yield replace(finding, signed_off=None)
        else:
            yield finding


def _with_remedy(finding: Finding) -> Finding:
    if not finding.blocks:
        return finding
    if finding.is_problem:
        if finding.rule in ("ended-early", "name-reused"):
            return replace(
                finding, remedy=f"{finding.remedy}, or: {format_approve_command(finding.fingerprint)} --waive"
            )
        return finding
    is_a_guess = finding.rule in ("tool-renamed", "tool-merged", "prompt-renamed", "parameter-renamed")
    return replace(
        finding,
        remedy="mcpver rename --detected" if is_a_guess else format_approve_command(finding.fingerprint),
    )


def _remarks(
    case: GateInput, comparison: Comparison, migrations: Migrations, version: Version | None
) -> Iterator[str]:
    warned = {entry.tool for entry in case.baseline.record.migrations.deprecate}
    if sudden := [f.name for f in comparison.findings if f.rule == "tool-removed" and f.name not in warned]:
        yield f"Removed, but never deprecated: {join_names(sudden, 20)}. mcpver deprecate gives users time to move."
    served = case.contract.callables("tool") if migrations.deprecate else {}
    if lingering := [entry.tool for entry in migrations.deprecate if entry.retired and entry.tool in served]:
        yield f"Retired, but the server still lists: {join_names(lingering, 20)}."
    last = case.baseline.stamp.version
    if case.declared and not version and comparison.bump != "none":
        yield f"The contract changed under an unchanged version ({case.declared.text})."
    if case.declared and not version and case.lineage.find(case.declared.text) != case.baseline.stamp:
        said = f"{case.config.server.version_from} says {case.declared.text}"
        yield f"{said}, and the last release is {last}. On a hotfix branch, pass --baseline."
    if comparison.bump == "major" and uses_calendar_versions(case):
        yield "A calendar version cannot signal a break, so say it in the release notes: mcpver notes"
