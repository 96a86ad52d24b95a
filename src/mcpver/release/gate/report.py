"""The report of `check` and `release`: what blocks, each with its remedy, and what is signed off."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import Migrations, NameChange
from mcpver.migrations.families import find_new_pattern
from mcpver.release.gate.policy import list_ignored_findings, policy_outcome_as_json
from mcpver.release.gate.unstable_values import is_unstable, list_ignore_lines
from mcpver.release.gate.verdict import GateVerdict
from mcpver.render.coverage import coverage_as_json, group_coverage
from mcpver.render.definitions import ChangedDefinitions
from mcpver.render.outline import describe_size_change
from mcpver.render.report import LocateFinding, Report, ReportSection, build_sections
from mcpver.support.phrasing import plural


def build_gate_report(
    verdict: GateVerdict, *, server: str, flags: str, locate: LocateFinding, lists_ignored: bool = False
) -> Report:
    """Lays a verdict out as a report. `flags` are appended to each command that the report suggests."""
    joined = _join_families(verdict.comparison.findings, verdict.migrations)
    findings = tuple(_append_flags(finding, flags) for finding in joined)
    sections = _sort_into_sections(findings)
    blocking = [entry.first for section in sections for entry in section.entries if entry.first.blocks]
    if lists_ignored:
        sections += build_sections(("Ignored", "compatible", list_ignored_findings(verdict.policy)))
    to_fix = sum(finding.is_problem or is_unstable(finding) for finding in blocking)
    to_sign_off = len(blocking) - to_fix
    version = verdict.version.text if verdict.version else None
    return Report(
        command="check",
        sources=(f"{server} {verdict.baseline}", version or "now") if verdict.baseline else (server,),
        headline=_write_headline(verdict, to_fix, to_sign_off),
        comparison=replace(verdict.comparison, findings=findings),
        sections=sections,
        failing=frozenset(finding.fingerprint for finding in findings if finding.blocks),
        coverage=tuple(group_coverage(verdict.comparison.coverage)),
        patch=list_ignore_lines(findings),
        footer=_write_footer(verdict, to_sign_off, flags),
        extra={
            "passed": not blocking,
            "server": server,
            "baseline": verdict.baseline,
            "version": version,
            "pending_version": verdict.pending.text if verdict.pending else None,
            "proposed_version": verdict.proposed.text,
            "approvals": msgspec.to_builtins(verdict.approvals),
            "coverage": [coverage_as_json(entry) for entry in verdict.comparison.coverage],
            **({"base": msgspec.to_builtins(verdict.base)} if verdict.base else {}),
            **policy_outcome_as_json(verdict.policy),
        },
        locate=locate,
        definitions=ChangedDefinitions(*verdict.contracts, verdict.comparison.renames).find,
    )


def _join_families(findings: Sequence[Finding], migrations: Migrations) -> list[Finding]:
    """Replaces the renames of each family's members by one finding."""
    by_name: dict[tuple[str, str], NameChange] = {
        (entry.kind, entry.old): entry for entry in migrations.rename if entry.family
    }
    families: dict[tuple[str, str], list[NameChange]] = {}
    others = []
    for finding in findings:
        member = by_name.get((finding.kind, finding.name))
        if member and member.family and finding.rule == f"{finding.kind}-renamed" and finding.signed_off:
            families.setdefault((member.kind, member.family), []).append(member)
        else:
            others.append(finding)
    return [_report_family(old_pattern, members) for (_, old_pattern), members in families.items()] + others


def _report_family(old_pattern: str, members: list[NameChange]) -> Finding:
    kind, new_pattern = members[0].kind, find_new_pattern(members)
    message = f"{plural(len(members), kind)} renamed to {new_pattern}"
    finding = FindingSubject(kind, old_pattern).finding(f"{kind}-renamed", message, new=new_pattern)
    return replace(finding, signed_off="migration", facts={"members": [member.old for member in members]})


def _append_flags(finding: Finding, flags: str) -> Finding:
    if finding.repair:
        finding = replace(finding, repair=finding.repair + flags)
    if finding.lossy_repair:
        finding = replace(finding, lossy_repair=finding.lossy_repair + flags)
    if finding.remedy and finding.remedy_ends_in_command:
        approve_flags = None if finding.approve_flags is None else flags
        return replace(finding, remedy=finding.remedy + flags, approve_flags=approve_flags)
    return finding


def _sort_into_sections(findings: Sequence[Finding]) -> tuple[ReportSection, ...]:
    waiting = [f for f in findings if f.blocks and not f.is_problem and not is_unstable(f)]
    return build_sections(
        ("To fix", "breaking", [f for f in findings if f.blocks and (f.is_problem or is_unstable(f))]),
        ("Breaking, and not signed off", "breaking", [f for f in waiting if f.level == "breaking"]),
        ("To review, and not signed off", "review", [f for f in waiting if f.level == "review"]),
        ("Signed off", "compatible", [f for f in findings if f.signed_off]),
        ("Compatible", "compatible", [f for f in findings if f.level == "compatible"]),
    )


def _write_headline(verdict: GateVerdict, to_fix: int, to_sign_off: int) -> str:
    comparison = verdict.comparison
    if comparison.bump != "none":
        bump = f"needs a {comparison.bump} bump"
    elif verdict.base and verdict.base.withdrawn:
        bump = f"takes away {plural(len(verdict.base.withdrawn), 'decision')} of {verdict.base.ref}"
    elif verdict.policy.ignored or any(f.signed_off or not f.is_problem for f in comparison.findings):
        bump = "needs no bump"
    elif verdict.base and verdict.base.left_out:
        bump = f"no changes beyond those of {verdict.base.ref}"
    else:
        bump = f"no changes since {verdict.baseline}"
    tasks = []
    if to_fix:
        tasks.append(f"{to_fix} to fix")
    if to_sign_off:
        tasks.append(f"{to_sign_off} to sign off")
    return f"Blocked: {', '.join(tasks)}; {bump}" if tasks else f"Passes: {bump}"


def _write_footer(verdict: GateVerdict, to_sign_off: int, flags: str) -> tuple[str, ...]:
    comparison = verdict.comparison
    footer = list(comparison.notes)
    if comparison.size.tools:
        footer.append(describe_size_change(comparison.size))
    if to_sign_off > 1:
        footer.append(f"To sign off all of them: mcpver approve --all --reason WHY{flags}")
    elif not verdict.blocking and (verdict.version or comparison.bump != "none"):
        version = verdict.pending or verdict.version or verdict.proposed
        footer.append(f"When it ships, record it: mcpver release {version.text}{flags}")
    return tuple(footer)
