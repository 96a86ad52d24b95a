"""The manifest that a project's runtime serves."""

from mcpver.app.project import Project
from mcpver.migrations.declarations import Migration, Migrations, NameChange, target_of
from mcpver.migrations.families import expand_released_families
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.stored_formats import fits_first_format
from mcpver.release.manifest.variants import depends_on_schemas, predict_manifest
from mcpver.support.errors import McpverError


def served_manifest(project: Project, *, for_pins: bool) -> Manifest:
    """Gives the manifest for a runtime. The server is read only if a pin or an unreleased migration needs that."""
    unreleased = _list_unreleased_needing_server(project)
    is_pinned = for_pins and project.baseline is not None
    if not is_pinned and not unreleased:
        return expected_manifest(project)
    from mcpver.app.publishing.manifest import project_manifest

    try:
        return project_manifest(project)
    except McpverError as error:
        if not is_pinned and all(map(fits_first_format, unreleased)):
            # A server at a URL may start after its proxy. Until a release, each dot then leads into an object.
            return expected_manifest(project)
        subject = "a pin" if is_pinned else f"the unreleased migration of {target_of(unreleased[0])}"
        raise McpverError(
            f"{subject} is checked against the server at the start, and that failed: {error.message} "
            "(with --manifest, nothing is read)",
            error.log,
        ) from None


def _list_unreleased_needing_server(project: Project) -> list[Migration]:
    """The new migrations that cannot be served without knowing what the server lists now."""
    released = project.baseline.record.migrations if project.baseline else Migrations()
    keys = released.by_key()
    return [
        entry
        for entry in expand_released_families(project.config.migrations, released).entries()
        if entry.key not in keys
        and (depends_on_schemas(entry) or (isinstance(entry, NameChange) and entry.is_family))
    ]


def expected_manifest(project: Project) -> Manifest:
    """Gives a manifest without starting the server, by taking the declared migrations as done."""
    return predict_manifest(project.config, project.baseline, project.lineage, project.store.read)
