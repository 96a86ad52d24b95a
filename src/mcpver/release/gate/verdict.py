"""Runs every check of the gate, and combines the results into one verdict."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Finding, GateObservations, format_approve_command
from mcpver.migrations.declarations import MigrationKey, Migrations
from mcpver.protocol.contract import Contract
from mcpver.release.gate.changes import changes_since, surface_changes, with_approvals
from mcpver.release.gate.families import find_empty_families
from mcpver.release.gate.gate_input import GateInput, migrations_in_force, replace_migrations
from mcpver.release.gate.migration_findings import (
    GateRemedy,
    describe_migration,
    migration_finding,
    with_remedy,
)
from mcpver.release.gate.policy import PolicyOutcome, apply_policy, write_policy_notes
from mcpver.release.gate.read_only import drop_leaked_additions, find_writing_tools
from mcpver.release.gate.record import with_since
from mcpver.release.gate.repair_remedies import add_conversion_remedies, add_repair_remedies
from mcpver.release.gate.sunsets import find_sunset_problems
from mcpver.release.gate.validate_migrations import validate_migrations, validate_surfaces
from mcpver.release.gate.versions import (
    choose_version_to_ship,
    find_pending_version,
    find_version_problem,
    new_declared_version,
    propose_version,
    uses_calendar_versions,
    warn_of_small_version,
)
from mcpver.release.store.records import Approval
from mcpver.support.phrasing import join_names
from mcpver.support.version import Version

_WAIVER_SUGGESTED_FOR = ("ended-early", "name-reused")
RENAME_RULES = ("tool-renamed", "tool-merged", "tool-split", "prompt-renamed", "parameter-renamed")


class BaseOutcome(Struct, frozen=True, kw_only=True):
    """How a verdict was narrowed to a pull request."""

    ref: str
    # How many findings the base branch has signed off or declared.
    left_out: int
    # The base's sign-offs and migrations that the pull request deletes, in words.
    withdrawn: tuple[str, ...]
    # The pull request adds, edits or deletes a sign-off, a migration or the policy.
    has_decisions: bool


class GateVerdict(Struct, frozen=True, kw_only=True):
    """What the gate found, and the version that the release should have."""

    # Its findings are the changes, and the problems with how they are declared.
    comparison: Comparison
    migrations: Migrations
    # None for the first release.
    baseline: str | None
    # The version that it is meant to ship as, if one was given or declared.
    version: Version | None
    # The version that the release tool would choose now. It may change with every commit.
    pending: Version | None = None
    # The smallest version that would do.
    proposed: Version
    # The sign-offs that apply.
    approvals: tuple[Approval, ...]
    # The baseline's contract, and the server's.
    contracts: tuple[Contract, Contract]
    policy: PolicyOutcome = PolicyOutcome()
    # Set by `check --base`.
    base: BaseOutcome | None = None

    @property
    def blocking(self) -> list[Finding]:
        """The findings that keep the release from shipping."""
        return [finding for finding in self.comparison.findings if finding.blocks]

    @property
    def has_misfits(self) -> bool:
        """Whether a migration does not fit the server, so that a runtime may refuse it."""
        return any(finding.rule == "migration-misfit" for finding in self.blocking)

    def with_observations(self, observed: GateObservations) -> "GateVerdict":
        """Adds findings that need no sign-off and affect no version, and their notes."""
        findings = (*self.comparison.findings, *observed.findings)
        notes = (*self.comparison.notes, *observed.notes)
        return replace(self, comparison=replace(self.comparison, findings=findings, notes=notes))


def judge_release(
    gate: GateInput, version: Version | None = None, *, ships: bool = False, suggests_conversions: bool = True
) -> GateVerdict:
    """Decides whether the server may be released.

    `version` overrides the declared one. `ships` means that the release is about to be recorded, and so
    needs a new version. `suggests_conversions` searches for the conversions that would repair the breaks. That takes
    longer than all the rest, and only matters to a verdict that is shown.
    """
    if gate.is_first_release:
        return _judge_first_release(gate)
    migrations = migrations_in_force(gate.config.migrations, gate.baseline, gate.contract)
    offered = _list_sign_offs(gate)
    comparison, policy = apply_policy(_collect_findings(gate, migrations), gate.config.policy.for_findings)
    signed = drop_leaked_additions(with_approvals(comparison.findings, offered))
    comparison = add_repair_remedies(gate, migrations, replace(comparison, findings=tuple(signed)))
    if suggests_conversions:
        comparison = add_conversion_remedies(gate, migrations, comparison)

    proposed = propose_version(gate, comparison.bump)
    if version is None:
        version = (
            choose_version_to_ship(gate, proposed, comparison.bump) if ships else new_declared_version(gate)
        )
    pending = find_pending_version(gate, ships=ships)
    findings = [_add_remedy(finding) for finding in comparison.findings]
    if problem := find_version_problem(gate, pending or version, proposed, comparison.bump, ships=ships):
        findings.append(problem)

    approved = {finding.fingerprint for finding in findings if finding.signed_off == "approval"}
    used = {approval.fingerprint: approval for approval in offered if approval.fingerprint in approved}
    notes = (
        *comparison.notes,
        *write_policy_notes(policy),
        *write_change_notes(gate, comparison, migrations, version),
        *(() if problem else warn_of_small_version(gate, pending or version, proposed, comparison.bump)),
    )
    return GateVerdict(
        comparison=replace(comparison, findings=tuple(findings), notes=notes),
        migrations=migrations,
        baseline=gate.baseline.stamp.version,
        version=version,
        pending=pending,
        proposed=proposed,
        approvals=tuple(used.values()),
        policy=policy,
        contracts=(gate.baseline.contract, gate.contract),
    )


def _judge_first_release(gate: GateInput) -> GateVerdict:
    """There is nothing to compare with, so any version will do, and only faults are findings."""
    version = Version.parse(gate.baseline.stamp.version)
    # Its migrations are about names from before the history.
    config = replace_migrations(gate.config, with_since(gate.config.migrations, version.text))
    verdict = judge_release(replace(gate, config=config, is_first_release=False))
    faults = [
        f for f in verdict.comparison.findings if f.level != "compatible" and f.rule != "version-too-small"
    ]
    comparison = replace(verdict.comparison, findings=tuple(faults))
    return replace(verdict, comparison=comparison, baseline=None, version=version, proposed=version)


def _list_sign_offs(gate: GateInput) -> list[Approval]:
    """Lists the baseline's waivers and the waiting sign-offs. Of two for one change, the last one counts.

    A sign-off that was made against this baseline comes after any other, and a newer after an older.
    """
    waivers = [approval for approval in gate.baseline.record.approvals if approval.waiver]
    waiting = sorted(gate.approvals, key=lambda a: (a.baseline == gate.baseline.stamp.version, a.date))
    return waivers + waiting


def _collect_findings(gate: GateInput, migrations: Migrations) -> Comparison:
    comparison = changes_since(gate.baseline, gate.contract, migrations, gate.config.policy.open_enums)
    findings = [
        *_require_sign_off_for_deletions(gate, comparison.findings),
        *find_writing_tools(gate.contract, gate.config.profile),
        *gate.behaviour,
        *gate.beyond_baseline,
        *validate_migrations(gate.baseline, gate.contract, migrations, gate.config.surface),
        *find_empty_families(gate.config, gate.baseline, migrations),
        *surface_changes(gate.baseline.record.surfaces, gate.config.surface),
        *validate_surfaces(gate.contract, gate.config.surface),
        *find_sunset_problems(gate, migrations),
    ]
    return replace(comparison, findings=tuple(findings))


def _require_sign_off_for_deletions(gate: GateInput, findings: Iterable[Finding]) -> Iterator[Finding]:
    """`retired = true` is a decision. An entry that vanished from mcpver.toml may be an accident."""
    declared = gate.expand_declared().by_key()
    deleted = {key: old for key, old in gate.released.items() if key not in declared and not old.retired}
    for finding in findings:
        if finding.migration in deleted and finding.signed_off:
            entry = deleted[finding.migration]
            message = f"{describe_migration(entry)} was deleted from mcpver.toml"
            yield migration_finding(entry, "migration-ended", message)
        elif finding.rule == "tool-removed" and MigrationKey("deprecate", "tool", finding.name) in deleted:
            yield replace(finding, signed_off=None)
        else:
            yield finding


def _add_remedy(finding: Finding) -> Finding:
    if not finding.blocks:
        return finding
    approve = format_approve_command(finding.fingerprint)
    if finding.is_problem:
        if finding.rule in _WAIVER_SUGGESTED_FOR:
            return with_remedy(finding, GateRemedy(f"{finding.remedy}, or:", f"{approve} --waive"))
        return finding
    if finding.rule in RENAME_RULES and not finding.repair:
        return with_remedy(finding, GateRemedy(command="mcpver rename --detected"))
    return replace(with_remedy(finding, GateRemedy(command=approve)), approve_flags="")


def write_change_notes(
    gate: GateInput, comparison: Comparison, migrations: Migrations, version: Version | None
) -> Iterator[str]:
    """Writes the notes on removed tools, and on the version that these changes would ship under."""
    yield from _write_removal_notes(gate, comparison, migrations)
    yield from _write_version_notes(gate, comparison, version)


def _write_removal_notes(gate: GateInput, comparison: Comparison, migrations: Migrations) -> Iterator[str]:
    deprecated = {entry.tool for entry in gate.baseline.record.migrations.deprecate}
    sudden = [f.name for f in comparison.findings if f.rule == "tool-removed" and f.name not in deprecated]
    if sudden:
        names = join_names(sudden, 20)
        yield f"Removed, but never deprecated: {names}. mcpver deprecate gives users time to move."
    listed = gate.contract.callables("tool")
    still_listed = [entry.tool for entry in migrations.deprecate if entry.retired and entry.tool in listed]
    if still_listed:
        yield f"Retired, but the server still lists: {join_names(still_listed, 20)}."


def _write_version_notes(gate: GateInput, comparison: Comparison, version: Version | None) -> Iterator[str]:
    if gate.declared and version is None:
        if comparison.bump != "none" and not gate.pending:
            yield f"The contract changed under an unchanged version ({gate.declared.text})."
        if gate.lineage.find(gate.declared.text) != gate.baseline.stamp:
            yield (
                f"{gate.config.server.version_from} says {gate.declared.text}, and the last release is "
                f"{gate.baseline.stamp.version}. On a hotfix branch, pass --baseline."
            )
    if gate.pending and gate.pending.version and (unrecorded := new_declared_version(gate)):
        yield (
            f"{unrecorded.text} has no recorded release, so the server is still compared with "
            f"{gate.baseline.stamp.version}. Run mcpver release in your release tool's version step."
        )
    if comparison.bump == "major" and uses_calendar_versions(gate):
        yield "A calendar version cannot signal a break, so say it in the release notes: mcpver notes"
