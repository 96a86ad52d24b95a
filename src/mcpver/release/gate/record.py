"""Builds the record that a release stores beside its contract."""

from collections.abc import Sequence

from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Finding
from mcpver.migrations.declarations import KINDS, Migrations
from mcpver.protocol.contract import Contract
from mcpver.release.gate.changes import is_for_one_customer
from mcpver.release.store.records import Approval, Release, ReleaseRecord, ToolVersion
from mcpver.support.bump import BUMPS
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import shorten
from mcpver.support.version import Version

_FIRST_TOOL_VERSION = "1.0.0"
_MAX_CHANGELOG_ITEMS = 5


def first_record(contract: Contract, version: str, migrations: Migrations) -> ReleaseRecord:
    """Builds the record of a project's first release."""
    versions = dict.fromkeys(sorted(contract.callables("tool")), ToolVersion(_FIRST_TOOL_VERSION, version))
    return ReleaseRecord(migrations=with_since(migrations, version), tool_versions=versions)


def next_record(
    baseline: Release,
    contract: Contract,
    comparison: Comparison,
    migrations: Migrations,
    version: str,
    approvals: Sequence[Approval] = (),
) -> ReleaseRecord:
    """Builds the record of the release that follows `baseline`."""
    return ReleaseRecord(
        migrations=with_since(migrations, version),
        approvals=tuple(sorted(approvals, key=lambda approval: (approval.name, approval.fingerprint))),
        tool_versions=_next_tool_versions(baseline, contract, comparison, migrations, version),
        removed=_collect_removed_definitions(baseline, contract),
    )


def _collect_removed_definitions(baseline: Release, contract: Contract) -> dict[str, dict[str, JsonObject]]:
    removed: dict[str, dict[str, JsonObject]] = {}
    for kind in KINDS:
        old = baseline.record.removed.get(kind, {}) | baseline.contract.callables(kind)
        names = sorted(old.keys() - contract.callables(kind).keys())
        if names:
            removed[kind] = {name: old[name] for name in names}
    return removed


def _next_tool_versions(
    baseline: Release, contract: Contract, comparison: Comparison, migrations: Migrations, version: str
) -> dict[str, ToolVersion]:
    """Each tool starts at 1.0.0, and only its own changes bump it. A declared rename keeps the version."""
    defaults = first_record(baseline.contract, baseline.stamp.version, Migrations()).tool_versions
    old_versions = defaults | baseline.record.tool_versions
    changes: dict[str, list[Finding]] = {}
    for finding in comparison.findings:
        if finding.kind == "tool" and finding.bump != "none" and not is_for_one_customer(finding):
            changes.setdefault(finding.name, []).append(finding)
    # The result of a merge, and each part of a split, is a tool of its own.
    split = {entry.old for entry in migrations.rename if entry.kind == "tool" and entry.when}
    renames = [r for r in comparison.renames if r.kind == "tool" and r.declared and not r.merge]
    old_names = {rename.new: rename.old for rename in renames if rename.old not in split}
    versions = {}
    for name in sorted(contract.callables("tool")):
        old_name = old_names.get(name, name)
        if old_name not in old_versions:
            versions[name] = ToolVersion(_FIRST_TOOL_VERSION, version)
        elif old_name in changes:
            old = old_versions[old_name]
            bump = max((finding.bump for finding in changes[old_name]), key=BUMPS.index)
            versions[name] = ToolVersion(
                version=Version.parse(old.version).next(bump).text,
                since=old.since if old_name == name else version,
                changelog=f"{version}: {_summarise_changes(changes[old_name])}",
            )
        else:
            versions[name] = old_versions[old_name]
    return versions


def _summarise_changes(findings: Sequence[Finding]) -> str:
    items = []
    for finding in findings[:_MAX_CHANGELOG_ITEMS]:
        if finding.rule == "tool-renamed":
            items.append(f"renamed from {finding.name}")
        else:
            items.append(shorten(finding.message, 200))
    if len(findings) > _MAX_CHANGELOG_ITEMS:
        items.append(f"and {len(findings) - _MAX_CHANGELOG_ITEMS} more")
    return "; ".join(items)


def with_since(migrations: Migrations, version: str) -> Migrations:
    """Marks the migrations that no release has recorded yet as first recorded by this version."""
    return Migrations.of([replace(entry, since=entry.since or version) for entry in migrations.entries()])
