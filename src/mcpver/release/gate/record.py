"""Derives what a release records, and the manifest, from a verdict."""

from collections.abc import Sequence

from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Finding
from mcpver.migrations.declarations import Migrations, Router
from mcpver.migrations.manifest import Manifest, ManifestTool
from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import Contract
from mcpver.release.gate.changes import is_for_one_customer
from mcpver.release.store.records import Approval, Release, ReleaseRecord, ToolVersion
from mcpver.support.bump import BUMPS
from mcpver.support.json_value import JsonObject, sort_keys
from mcpver.support.phrasing import shorten
from mcpver.support.version import Version

_FIRST = "1.0.0"


def first_record(contract: Contract, version: str, migrations: Migrations) -> ReleaseRecord:
    versions = dict.fromkeys(sorted(contract.callables("tool")), ToolVersion(_FIRST, version))
    return ReleaseRecord(migrations=with_since(migrations, version), tool_versions=versions)


def next_record(
    baseline: Release,
    contract: Contract,
    comparison: Comparison,
    migrations: Migrations,
    version: str,
    approvals: Sequence[Approval] = (),
) -> ReleaseRecord:
    removed = {}
    for kind in ("tool", "prompt"):
        former, served = (
            baseline.record.removed.get(kind, {}) | baseline.contract.callables(kind),
            contract.callables(kind),
        )
        if gone := {name: former[name] for name in sorted(former.keys() - served.keys())}:
            removed[kind] = gone
    return ReleaseRecord(
        migrations=with_since(migrations, version),
        approvals=tuple(sorted(approvals, key=lambda approval: (approval.name, approval.fingerprint))),
        tool_versions=_tool_versions(baseline, contract, comparison, version),
        removed=removed,
    )


def with_since(migrations: Migrations, version: str) -> Migrations:
    """Marks the migrations that no release has recorded yet as first recorded by this version."""
    return Migrations.of([replace(entry, since=entry.since or version) for entry in migrations.entries()])


def _tool_versions(
    baseline: Release, contract: Contract, comparison: Comparison, version: str
) -> dict[str, ToolVersion]:
    """Each tool starts at 1.0.0, and moves only by its own changes. A declared rename carries its version on."""
    known = (
        first_record(baseline.contract, baseline.stamp.version, Migrations()).tool_versions
        | baseline.record.tool_versions
    )
    changes: dict[str, list[Finding]] = {}
    for finding in comparison.findings:
        if finding.kind == "tool" and finding.bump != "none" and not is_for_one_customer(finding):
            changes.setdefault(finding.name, []).append(finding)
    origins = {r.new: r.old for r in comparison.renames if r.kind == "tool" and r.declared and not r.merge}
    versions = {}
    for name in sorted(contract.callables("tool")):
        origin = origins.get(name, name)
        if origin not in known:
            versions[name] = ToolVersion(_FIRST, version)
        elif own := changes.get(origin):
            bump = max((finding.bump for finding in own), key=BUMPS.index)
            said = [
                f"renamed from {origin}" if f.rule == "tool-renamed" else shorten(f.message, 200) for f in own
            ]
            versions[name] = ToolVersion(
                Version.parse(known[origin].version).next(bump).text,
                known[name].since if origin == name else version,
                f"{version}: {'; '.join(said[:5])}" + f"; and {len(said) - 5} more" * (len(said) > 5),
            )
        else:
            versions[name] = known[origin]
    return versions


def manifest_of(
    name: str, releases: Sequence[str], version: str, record: ReleaseRecord, surfaces: dict[str, Surface]
) -> Manifest:
    migrations = record.migrations
    router = Router(migrations, "tool", record.tool_versions)
    deprecations = {entry.tool: entry for entry in migrations.deprecate}
    tools = []
    for tool, own in record.tool_versions.items():
        entry = deprecations.get(tool)
        instead = router.route(entry.replacement).target if entry and entry.replacement else None
        tools.append(
            ManifestTool(
                tool,
                own.version,
                own.since,
                bool(entry),
                entry.sunset if entry else None,
                instead,
                own.changelog,
            )
        )
    definitions: dict[str, dict[str, JsonObject]] = {}
    for rename in migrations.rename:
        if former := record.removed.get(rename.kind, {}).get(rename.old):
            definitions.setdefault(rename.kind, {})[rename.old] = sort_keys(former)
    return Manifest(
        name=name,
        version=version,
        releases=tuple(releases),
        tools=tuple(tools),
        migrations=migrations,
        definitions=definitions,
        surfaces=surfaces,
    )
