"""The report of `check` and `release`: what blocks, each with its remedy, and what is signed off."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Finding
from mcpver.release.store.records import Approval
from mcpver.render.outline import describe_size_change
from mcpver.render.report import LocateFinding, Report, build_sections


def gate_report(
    comparison: Comparison,
    *,
    server: str,
    baseline: str | None,
    version: str | None,
    proposed: str,
    approvals: Sequence[Approval],
    flags: str,
    locate: LocateFinding,
) -> Report:
    """`flags` go at the end of each command that it suggests. The first release has no `baseline`."""
    findings = [_with_flags(finding, flags) for finding in comparison.findings]
    waiting = [finding for finding in findings if finding.blocks and not finding.is_problem]
    found = build_sections(
        ("To mend", "breaking", [f for f in findings if f.blocks and f.is_problem]),
        ("Breaking, and not signed off", "breaking", [f for f in waiting if f.level == "breaking"]),
        ("To review, and not signed off", "review", [f for f in waiting if f.level == "review"]),
        ("Signed off", "compatible", [f for f in findings if f.signed_off]),
        ("Compatible", "compatible", [f for f in findings if f.level == "compatible"]),
    )
    to_mend, to_sign = (
        sum(
            entry.first.blocks and entry.first.is_problem == wanted
            for section in found
            for entry in section.entries
        )
        for wanted in (True, False)
    )
    blocks = ", ".join(
        f"{count} {words}" for count, words in ((to_mend, "to mend"), (to_sign, "to sign off")) if count
    )
    needs = (
        f"needs a {comparison.bump} bump"
        if comparison.bump != "none"
        else "needs no bump"
        if any(f.signed_off for f in findings)
        else f"no changes since {baseline}"
    )
    footer = [*comparison.notes, *[describe_size_change(comparison.size)] * bool(comparison.size.tools)]
    if to_sign > 1:
        footer.append(f"To sign off all of them: mcpver approve --all --reason WHY{flags}")
    elif not blocks and (version or comparison.bump != "none"):
        footer.append(f"When it ships, record it: mcpver release {version or proposed}{flags}")
    return Report(
        command="check",
        sources=(f"{server} {baseline}", version or "now") if baseline else (server,),
        headline=f"Blocked: {blocks}; {needs}" if blocks else f"Passes: {needs}",
        comparison=replace(comparison, findings=tuple(findings)),
        sections=found,
        failing=frozenset(finding.fingerprint for finding in findings if finding.blocks),
        footer=tuple(footer),
        extra={
            "passed": not blocks,
            "server": server,
            "baseline": baseline,
            "version": version,
            "proposed_version": proposed,
            "approvals": msgspec.to_builtins(approvals),
        },
        locate=locate,
    )


def _with_flags(finding: Finding, flags: str) -> Finding:
    return (
        replace(finding, remedy=finding.remedy + flags) if flags and "mcpver " in finding.remedy else finding
    )
