"""The manifest that a project's runtime serves."""

from mcpver.app.project import Project
from mcpver.migrations.manifest import Manifest
from mcpver.release.manifest.variants import predict_manifest
from mcpver.support.errors import McpverError


def served_manifest(project: Project, *, for_pins: bool) -> Manifest:
    """Gives the manifest for a runtime. The server is started and read only if pins need its current names."""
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
    """Gives a manifest without starting the server, by taking the declared migrations as done."""
    return predict_manifest(project.config, project.baseline, project.lineage, project.contracts.read)
