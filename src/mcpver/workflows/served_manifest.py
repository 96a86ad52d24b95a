"""The manifest that a project's runtime serves."""

from msgspec.structs import replace

from mcpver.gate.case import in_force
from mcpver.gate.open_outputs import find_open_outputs
from mcpver.gate.record import manifest_of, next_record
from mcpver.model.contract import Contract
from mcpver.model.errors import McpverError
from mcpver.model.finding import Comparison, Size
from mcpver.model.json_value import Json
from mcpver.model.manifest import Manifest
from mcpver.model.migration import Migrations
from mcpver.model.release import UNRELEASED, Release, Stamp
from mcpver.workflows.project import Project


def served_manifest(project: Project, *, for_pins: bool) -> Manifest:
    """Only a pin needs to know what the server lists today, so only then is it read, on a connection of its own."""
    if not for_pins or project.baseline is None:
        return expected_manifest(project)
    from mcpver.workflows.manifest import project_manifest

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
    baseline = project.baseline or Release(Stamp(version=UNRELEASED), Contract(tools=()))
    contract = Contract(
        tools=_after(baseline.contract, config.migrations, "tool"),
        prompts=_after(baseline.contract, config.migrations, "prompt"),
    )
    migrations = in_force(config.migrations, baseline.record.migrations, contract)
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
