"""Writes the copy of the manifest that ships with a Python server, and names it in `server.manifest`."""

from pathlib import Path

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.app.publishing.manifest import project_manifest
from mcpver.app.releasing.shipped_manifest import refuse_foreign_file
from mcpver.app.wiring.choice import find_wiring
from mcpver.app.wiring.lines import Wiring
from mcpver.config.editing import with_shipped_file
from mcpver.release.manifest.builder import encode_manifest
from mcpver.rewrite.servability import list_serving_problems
from mcpver.storage.files import write_together
from mcpver.support.errors import McpverError


def write_shipped_manifest(project: Project, path: Path) -> None:
    """Writes the project's manifest. Raises McpverError in place of writing one that would stop the server."""
    refuse_foreign_file(path)
    manifest = project_manifest(project)
    if problems := list_serving_problems(manifest):
        raise McpverError(problems[0])
    with project.locked():
        write_together({path: encode_manifest(manifest)})


def adopt_manifest(project: Project, path: Path) -> Wiring | None:
    """Sets `server.manifest` if `path` is the file that the middleware reads, or that mcpver suggests for it.

    Gives what is left to do, or None if the key was not set.
    """
    if project.manifest_path or project.config.server.behind_proxy:
        return None
    wiring = find_wiring(project)
    if (
        wiring is None
        or wiring.key != "manifest"
        or (project.folder / wiring.file).resolve() != path.resolve()
    ):
        return None
    with project.locked() as current:
        if current.manifest_path is None:
            edited = with_shipped_file(current.file, "manifest", wiring.file)
            write_together({edited.path: edited.text.encode(edited.encoding)})
    return replace(wiring, has_key=True)
