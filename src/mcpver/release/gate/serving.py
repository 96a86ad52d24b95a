"""Asks the runtime itself what it would serve: whether it would start, and how long its list would be."""

from collections.abc import Iterator

from mcpver.diff.contract.token_size import estimate_tokens
from mcpver.findings.finding import Finding, Size
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import KINDS, Migrations
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import TOOLS, Contract
from mcpver.release.gate.migration_findings import GateRemedy, with_remedy
from mcpver.release.manifest.builder import VersionedContract, build_manifest
from mcpver.release.store.records import Release, ReleaseRecord, ToolVersion
from mcpver.support.errors import McpverError
from mcpver.support.version import UNRELEASED


def find_serving_problems(
    baseline: Release, contract: Contract, migrations: Migrations, surfaces: dict[str, Surface]
) -> Iterator[Finding]:
    """Reports each reason why the runtime would refuse these migrations, or one of these surfaces."""
    if not surfaces and not any(migrations.entries()):
        return
    from mcpver.rewrite.servability import list_serving_problems

    for problem in list_serving_problems(_draft_manifest(baseline, contract, migrations, surfaces)):
        message = f"the runtime would refuse to start: {problem}"
        finding = FindingSubject("server", "").finding("migration-misfit", message, new=problem)
        yield with_remedy(finding, GateRemedy("correct mcpver.toml"))


def add_listed_aliases(size: Size, baseline: Release, contract: Contract, migrations: Migrations) -> Size:
    """Gives the sizes of the two tool lists as they are served, with the old names that they list."""
    old = _measure_aliases(baseline, baseline.contract, baseline.record.migrations)
    new = _measure_aliases(baseline, contract, migrations)
    tools = dict(size.tools)
    for name in old.keys() | new.keys():
        old_size, new_size = tools.pop(name, (0, 0))
        sizes = old_size + old.get(name, 0), new_size + new.get(name, 0)
        if sizes[0] != sizes[1]:
            tools[name] = sizes
    return Size(
        size.old_tokens + sum(old.values()), size.new_tokens + sum(new.values()), dict(sorted(tools.items()))
    )


def _measure_aliases(baseline: Release, contract: Contract, migrations: Migrations) -> dict[str, int]:
    if not any(entry.mode == "listed" and not entry.retired for entry in migrations.rename):
        return {}
    from mcpver.rewrite.aliases import build_current_view
    from mcpver.rewrite.lists import rewrite_page

    try:
        view = build_current_view(_draft_manifest(baseline, contract, migrations, {}))
    except McpverError:
        return {}  # That is a misfit, which the gate reports.
    own = contract.callables("tool")
    served = {TOOLS.name_of(tool): tool for tool in rewrite_page(view, "tool", list(own.values()), ())}
    return {name: estimate_tokens([tool]) for name, tool in served.items() if name not in own}


def _draft_manifest(
    baseline: Release, contract: Contract, migrations: Migrations, surfaces: dict[str, Surface]
) -> Manifest:
    """Builds the manifest that the server would ship with, as far as the last release shows it."""
    version = baseline.stamp.version
    record = ReleaseRecord(
        migrations=migrations,
        tool_versions=dict.fromkeys(contract.callables("tool"), ToolVersion(version, version)),
        removed={
            kind: baseline.record.removed.get(kind, {}) | baseline.contract.callables(kind) for kind in KINDS
        },
    )
    return build_manifest(
        "draft",
        version,
        releases=[version],
        record=record,
        surfaces=surfaces,
        history=[VersionedContract(version, baseline.contract), VersionedContract(UNRELEASED, contract)],
    )
