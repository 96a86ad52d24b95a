"""The report of an audit."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from mcpver.audit.result import AuditResult, RuleBreadth
from mcpver.clients.locations import SETTINGS_OUTSIDE_FILES
from mcpver.findings.finding import AUDIT_EFFECTS, Comparison, Finding, Level, Size
from mcpver.render.json_report import finding_as_json
from mcpver.render.report import Report, build_sections
from mcpver.support.phrasing import join_names, plural, show_value

_TITLES = {
    "fails-open": "Fails open",
    "fails-closed": "Fails closed",
    "widened": "Widened",
    "dead": "Dead",
    "mention": "Mentions",
}
_MENTIONS_SHOWN_PER_NAME = 10
_SURVIVALS = {"any-rename": "any rename", "some-renames": "a rename within its pattern"}


def build_audit_report(audit: AuditResult, *, verbose: bool) -> Report:
    """Build the report that every output format renders."""
    stale = [finding for finding in audit.findings if finding.rule != "mention"]
    shown = audit.findings if verbose else tuple(_limit_mentions(audit.findings))
    manual_checks = list(_list_manual_checks(audit))
    groups = []
    for effect in AUDIT_EFFECTS:
        severity: Level = "compatible" if effect == "mention" else "breaking"
        groups.append((_TITLES[effect], severity, [finding for finding in shown if finding.rule == effect]))
    return Report(
        command="audit",
        sources=audit.sources,
        headline=_write_headline(audit, stale),
        comparison=Comparison(
            findings=audit.findings, renames=audit.renames, size=Size(0, 0, {}), notes=audit.notes
        ),
        sections=build_sections(*groups),
        failing=frozenset(finding.fingerprint for finding in stale),
        patch=audit.patch,
        footer=tuple(_write_footer(audit, len(audit.findings) - len(shown), manual_checks)),
        extra={
            "servers": audit.keys,
            "files": audit.files,
            "problems": audit.problems,
            "fixed": [finding_as_json(finding) for finding in audit.fixed],
            "patch": "".join(f"{line}\n" for line in audit.patch),
            "durability": msgspec.to_builtins(audit.breadth),
            "manual_checks": manual_checks,
        },
        locate=lambda finding: (finding.site.file, finding.site.line) if finding.site else ("", 0),
    )


def _write_headline(audit: AuditResult, stale: list[Finding]) -> str:
    parts = []
    if audit.fixed and not audit.is_dry_run:
        parts.append(f"{plural(len(audit.fixed), 'finding')} fixed")
    parts += [f"{count} {effect}" for effect, count in Counter(finding.rule for finding in stale).items()]
    if audit.failed_servers:
        parts.append(f"{plural(len(audit.failed_servers), 'server')} not audited")
    if unread_files := len(audit.problems) - len(audit.failed_servers):
        parts.append(f"{plural(unread_files, 'file')} not audited")
    elif not stale and audit.files:
        parts.append(f"no stale rule in {plural(len(audit.files), 'file')}")
    elif not stale:
        parts.append("no rule on it was audited")
    if audit.is_dry_run:
        parts.append(f"--fix would repair {len(audit.fixed)}")
    return f"{', '.join(audit.keys)}: {', '.join(parts)}"


def _write_footer(audit: AuditResult, hidden_mentions: int, manual_checks: list[str]) -> Iterator[str]:
    yield from (f"Not audited: {problem}" for problem in audit.problems)
    yield from (f"Note: {note}" for note in audit.notes)
    if hidden_mentions:
        yield f"{hidden_mentions:,} more mentions are listed by --verbose."
    if audit.breadth:
        yield "At the next rename:"
        yield from _describe_durability(audit)
    if manual_checks:
        yield f"No file holds {SETTINGS_OUTSIDE_FILES}. There, check:"
        yield from (f"- {check}" for check in manual_checks)


def _limit_mentions(findings: Sequence[Finding]) -> Iterator[Finding]:
    mention_counts: Counter[str] = Counter()
    for finding in findings:
        if finding.rule == "mention":
            mention_counts[finding.name] += 1
            if mention_counts[finding.name] > _MENTIONS_SHOWN_PER_NAME:
                continue
        yield finding


def _describe_durability(audit: AuditResult) -> Iterator[str]:
    """Give a line for each rule that would survive a rename, and one for each client's other rules."""
    fragile_by_client: dict[str, list[RuleBreadth]] = {rule.client: [] for rule in audit.breadth}
    for rule in audit.breadth:
        if rule.survives == "no-rename":
            fragile_by_client[rule.client].append(rule)
            continue
        yield (
            f"- {rule.file}:{rule.line}: {rule.kind} {show_value(rule.entry)} survives {_SURVIVALS[rule.survives]}. "
            f"It covers {rule.tools} of {audit.tool_count} tools ({rule.writable} can write), "
            "and any new one that matches."
        )
    for client, rules in fragile_by_client.items():
        if not rules:
            continue
        line = f"- {client}: {plural(len(rules), 'rule')} on a single name would not survive."
        if instead := next((rule.instead for rule in rules if rule.instead), ""):
            line += f" {instead} would last, but covers all {audit.tool_count} tools."
        yield line


def _list_manual_checks(audit: AuditResult) -> Iterator[str]:
    for rename in audit.renames:
        probably = "" if rename.declared else "probably "
        if rename.merge:
            yield f"{rename.old} is {probably}merged into {rename.new}: give that the same setting, or a stricter one"
        elif rename.when:
            yield f"a part of {rename.old} is {probably}now {rename.new}: give that the same setting"
        else:
            yield f"{rename.old} is {probably}renamed to {rename.new}: give that the same setting"
    for name in audit.added:
        yield f"{name} is new: see which setting it gets"
    if audit.removed:
        yield f"gone, so see whether another tool needs their settings: {join_names(list(audit.removed), 30)}"
