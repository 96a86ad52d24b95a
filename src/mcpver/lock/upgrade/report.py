"""The report of `upgrade`."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Size
from mcpver.lock.report.acceptance import build_rules_report
from mcpver.lock.report.changes import build_change_section, describe_name
from mcpver.lock.report.definitions import make_definition_finder
from mcpver.lock.report.summary import describe_guards, server_as_json
from mcpver.lock.review.change import PendingChange
from mcpver.lock.upgrade.verdict import UpgradedServer, UpgradeVerdict
from mcpver.lock.wrapping.patch import render_wrap_patch
from mcpver.render.report import Report, ReportSection
from mcpver.support.phrasing import join_names, plural

# What the upgrade does with each class of change. The most urgent come first.
_OUTCOMES = {
    "breaking": "this breaks calls or results that were valid. The upgrade approves it",
    "removed": "the new version does not offer it",
    "to review": "what was approved may no longer be true. The upgrade approves the change",
    "new": "the upgrade approves it",
    "compatible": "what was approved is still true. The upgrade approves the change",
}


def build_upgrade_report(verdict: UpgradeVerdict, fingerprint: str) -> Report:
    """Build the report that every output format renders. Every change and every stale rule counts as failing."""
    changes = [(server, change) for server in verdict.servers for change in server.status.changes]
    changes.sort(key=lambda pair: list(_OUTCOMES).index(_classify(pair[1])))
    sections = [_build_section(server, change) for server, change in changes]
    failing = [section.entries[-1].first for section in sections]
    summary = list(_summarize(verdict))
    footer = list(verdict.notes)
    if verdict.rules:
        rules = build_rules_report(verdict.rules)
        sections += [replace(one, title=f"Permission rules: {one.title.lower()}") for one in rules.sections]
        failing += [finding for finding in rules.comparison.findings if finding.rule != "mention"]
        summary.append(rules.headline)
        footer += rules.footer
    findings = [finding for section in sections for entry in section.entries for finding in entry.findings]
    renames = [rename for _, change in changes for rename in change.renames]
    patch = _list_shown_patch(verdict)
    return Report(
        command="upgrade",
        sources=(f"{verdict.package} {_describe_old_versions(verdict)}", verdict.version),
        headline=_write_headline(verdict, [change for _, change in changes]),
        summary=tuple(summary),
        comparison=Comparison(findings=tuple(findings), renames=tuple(renames), size=Size(0, 0, {})),
        sections=tuple(sections),
        failing=frozenset(finding.fingerprint for finding in failing),
        patch=tuple(patch),
        footer=tuple(footer),
        definitions=make_definition_finder([server.status for server in verdict.servers]),
        side_titles=("Approved", "Offered"),
        extra={
            "package": verdict.package,
            "old_versions": verdict.old_versions,
            "version": verdict.version,
            "fingerprint": fingerprint,
            "servers": [server_as_json(server.status, verbose=False) for server in verdict.servers],
            "patch": "".join(f"{line}\n" for line in patch),
        },
    )


def _list_shown_patch(verdict: UpgradeVerdict) -> list[str]:
    """List the lines of the pins and the repairs as a diff, without anything that may be a secret."""
    pins = [line for edited in verdict.pins for line in render_wrap_patch(edited)]
    return [*pins, *(verdict.rules.patch if verdict.rules else ())]


def _classify(change: PendingChange) -> str:
    """Give a key of `_OUTCOMES`. A guard serves some breaking changes, but after an upgrade they reach the callers."""
    if change.treatment == "missing":
        return "removed"
    if any(finding.level == "breaking" for finding in change.findings):
        return "breaking"
    if change.approved is None:
        return "new"
    return "compatible" if change.treatment == "served" else "to review"


def _write_headline(verdict: UpgradeVerdict, changes: list[PendingChange]) -> str:
    start = f"Upgrade {verdict.key} to {verdict.version}"
    if not changes:
        return f"{start}: its definitions are as approved"
    counts = Counter(map(_classify, changes))
    kinds = ", ".join(f"{counts[one]} {one}" for one in _OUTCOMES if counts[one])
    return f"{start}: {plural(len(changes), 'change')} ({kinds})"


def _describe_old_versions(verdict: UpgradeVerdict) -> str:
    return join_names([version or "without a version" for version in verdict.old_versions] or ["as locked"])


def _summarize(verdict: UpgradeVerdict) -> Iterator[str]:
    places = dict.fromkeys(entry.place for edited in verdict.pins for entry in edited.edited)
    if places:
        yield f"Pins {verdict.version} in {', '.join(places)}"
    for server in verdict.servers:
        status = server.status
        denied = [name for name, approval in server.update.after.tools.items() if approval.denied]
        if denied:
            yield f"Denied in {status.key}: {', '.join(sorted(denied))}"
        if unkept := [name for _, name in server.update.unkept]:
            yield f"Cannot keep the old names in {status.key}: {', '.join(sorted(unkept))}"
        if status.guards.unguarded:
            yield f"{status.key} is {describe_guards(status.guards, has_denials=bool(denied))}"
    if verdict.has_counted_calls:
        yield _summarize_calls(verdict)


def _summarize_calls(verdict: UpgradeVerdict) -> str:
    affected = {
        describe_name(change.kind, change.name)
        for server in verdict.servers
        for change in server.status.changes
        if any(finding.facts.get("count") for finding in change.findings)
    }
    if not affected:
        return "No change affects any of your recorded calls"
    return f"Changes affect your recorded calls of {', '.join(sorted(affected))}"


def _build_section(server: UpgradedServer, change: PendingChange) -> ReportSection:
    """Build the section that `status` has for a change, but say what the upgrade does with it."""
    section = build_change_section(server.status, change, None)
    *details, last = section.entries
    outcome = replace(last.first, detail=_describe_outcome(server, change))
    return replace(section, entries=[*details, replace(last, findings=[outcome])])


def _describe_outcome(server: UpgradedServer, change: PendingChange) -> str:
    if change.is_denied:
        return "it is denied, and stays denied under its new name"
    if any(server.update.outcomes.get((change.kind, name)) == "denied" for name in change.offered):
        return "the upgrade denies it"
    if server.update.outcomes.get((change.kind, change.name)) == "kept":
        if not change.renames:
            return "the upgrade approves it, and a guard serves its parameters under their old names"
        return "the upgrade approves the new name, and a guard serves it under the old one"
    if cause := server.update.unkept.get((change.kind, change.name)):
        return f"the upgrade approves it under the new names, because {cause}"
    if change.renames:
        return "the upgrade approves the new name, and drops the old one"
    return _OUTCOMES[_classify(change)]
