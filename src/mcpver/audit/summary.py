"""Gathers the audits of all servers and keys into one result."""

from collections.abc import Iterator

from mcpver.audit.file_audit import AuditedServer, FileAudit, KeyAudit, RepairOptions
from mcpver.audit.permissions.durability import measure_rule_breadth
from mcpver.audit.permissions.findings import make_mention_finding, make_stale_finding
from mcpver.audit.permissions.mentions import compile_mention_pattern, find_old_name_mentions
from mcpver.audit.permissions.tool_changes import ToolPair
from mcpver.audit.repair.patch import render_patch
from mcpver.audit.result import AuditResult, RuleBreadth
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import PermissionRule
from mcpver.findings.finding import AUDIT_EFFECTS, Finding


def summarize_audit(
    audit: FileAudit, servers: list[AuditedServer], repair: RepairOptions, unreadable: list[str]
) -> AuditResult:
    """Build the result. `unreadable` has a sentence for each file or folder that could not be read."""
    stale: list[Finding] = []
    breadth: list[RuleBreadth] = []
    problems = list(unreadable)
    notes: list[str] = []
    for key_audit in audit.key_audits:
        survey = key_audit.survey
        stale += _list_stale_findings(key_audit, repair)
        breadth += measure_rule_breadth(survey, key_audit.target)
        problems += [f"{file.describe_offset(offset)}: {cause}" for file, offset, cause in survey.problems]
        notes += [*key_audit.server.notes, *survey.notes]
    stale.sort(key=lambda finding: AUDIT_EFFECTS.index(finding.rule))

    mentions: list[Finding] = []
    tool_changes = []
    for server in servers:
        key_audits = [key_audit for key_audit in audit.key_audits if key_audit.server is server]
        mentions += _list_mention_findings(audit.files, server.old_names, key_audits)
        tool_changes.append(key_audits[0].target.changes)

    rounds = [repair_round for key_audit in audit.key_audits for repair_round in key_audit.rounds]
    files = {rule.file for rule in breadth} | {finding.site.file for finding in stale if finding.site}
    return AuditResult(
        sources=_list_sources(servers),
        keys=tuple(dict.fromkeys(key_audit.target.key for key_audit in audit.key_audits)),
        # A rule on a server that is not configured is found in the audit of each of the others.
        findings=tuple({finding.fingerprint: finding for finding in (*stale, *mentions)}.values()),
        fixed=tuple(make_stale_finding(fixed) for repair_round in rounds for fixed in repair_round.fixed),
        patch=tuple(line for repair_round in rounds for line in render_patch(repair_round)),
        is_dry_run=repair.is_dry_run,
        renames=tuple(rename for server in servers for rename in server.renames),
        removed=tuple(name for server in servers for name in sorted(server.removed)),
        added=tuple(tool.name for changes in tool_changes for tool in changes.added),
        breadth=tuple(breadth),
        tool_count=sum(len(changes.new_tools) for changes in tool_changes),
        files=tuple(sorted(files)),
        problems=tuple(dict.fromkeys(problems)),
        notes=tuple(dict.fromkeys(notes)),
    )


def _list_sources(servers: list[AuditedServer]) -> tuple[str, ...]:
    """Name the old source and the new one. With several servers, each of the two is a list."""
    by_version = zip(*(server.source_labels for server in servers), strict=True)
    return tuple(", ".join(dict.fromkeys(labels)) for labels in by_version)


def _list_stale_findings(key_audit: KeyAudit, repair: RepairOptions) -> Iterator[Finding]:
    repairable = {stale.identity for repair_round in key_audit.rounds for stale in repair_round.fixed}
    for stale in key_audit.survey.stale:
        fix_failed = repair.is_enabled and stale.identity not in repairable
        yield make_stale_finding(stale, fix_failed=fix_failed, grants_were_tried=repair.includes_grants)


def _list_mention_findings(
    files: list[ClientFile], old_names: set[str], key_audits: list[KeyAudit]
) -> Iterator[Finding]:
    if not old_names:
        return
    pairs_by_old_name: dict[str, list[ToolPair]] = {}
    for pair in key_audits[0].target.changes.pairs:
        if pair.relation not in ("kept", "aliased"):
            pairs_by_old_name.setdefault(pair.old.name, []).append(pair)
    pattern = compile_mention_pattern(old_names, [key_audit.target.key for key_audit in key_audits])
    rules_by_file: dict[str, list[PermissionRule]] = {}
    for key_audit in key_audits:
        for rule in key_audit.survey.rules:
            rules_by_file.setdefault(rule.file.location.label, []).append(rule)
    for file in files:
        label = file.location.label
        for mention in find_old_name_mentions(file, pattern, rules_by_file.get(label, ())):
            yield make_mention_finding(label, mention, pairs_by_old_name.get(mention.name, []))
