"""The manifest that a project's runtime serves."""

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.findings.finding import Comparison, Size
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import Contract
from mcpver.release.gate.gate_input import migrations_in_force
from mcpver.release.gate.record import manifest_of, next_record
from mcpver.release.manifest.open_outputs import find_open_outputs
from mcpver.release.store.records import Release, ReleaseStamp
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json
from mcpver.support.version import UNRELEASED


def served_manifest(project: Project, *, for_pins: bool) -> Manifest:
    """Only a pin needs to know what the server lists today, so only then is it read, on a connection of its own."""
    if not for_pins or project.baseline is None:
        return expected_manifest(project)
    from mcpver.app.publishing.manifest import project_manifest

    try:
        return project_manifest(project)
    except McpverError as error:
        raise McpverError(
            f"a pin is checked against the server at the start, and that failed: {error.message} "
            "(with --manifest, nothing is read)",
            error.log,
        ) from None


def expected_manifest(project: Project) -> Manifest:
    """Without starting the server: the last release, with the migrations since then taken as done."""
    config = project.config
    baseline = project.baseline or Release(ReleaseStamp(version=UNRELEASED), Contract(tools=()))
    contract = Contract(
        tools=_after(baseline.contract, config.migrations, "tool"),
        prompts=_after(baseline.contract, config.migrations, "prompt"),
    )
    migrations = migrations_in_force(config.migrations, baseline.record.migrations, contract)
    record = next_record(
        baseline, contract, Comparison(findings=(), renames=(), size=Size(0, 0, {})), migrations, UNRELEASED
    )
    stamps = list(project.lineage.up_to(project.baseline_stamp))
    releases = [stamp.version for stamp in stamps]
    manifest = manifest_of(config.server.name, releases, baseline.stamp.version, record, config.surface)
    newest_first = (project.contracts.read(stamp).contract for stamp in reversed(stamps))
    return replace(manifest, open_outputs=find_open_outputs(migrations, newest_first))


def _after(contract: Contract, migrations: Migrations, kind: str) -> tuple[Json, ...]:
    renames = {entry.old: entry.new for entry in migrations.rename if entry.kind == kind}
    deprecated = [entry.tool for entry in migrations.deprecate if kind == "tool" and not entry.retired]
    served = {name: {"name": name} for name in (*renames.values(), *deprecated)} | contract.callables(kind)
    return tuple(definition for name, definition in served.items() if name not in renames)
