"""What follows a change to the migrations in mcpver.toml, so that the server really serves them."""

from collections.abc import Sequence
from pathlib import Path

from mcpver.app.migrating.entries import find_releasing_version
from mcpver.app.project import Project
from mcpver.app.wiring.choice import find_wiring
from mcpver.app.wiring.lines import Wiring
from mcpver.migrations.declarations import Conversion, Migration, NameChange, ParameterChange
from mcpver.storage.files import read_bounded


def list_shipped_files(project: Project) -> list[Path]:
    """Lists the generated files that hold the migrations: the shim and the manifest, where they are set."""
    return [path for path in (project.shim_path, project.manifest_path) if path]


def rewrite_shipped_file(project: Project, path: Path) -> bool:
    """Writes one of them for mcpver.toml as it is now, which starts the server. Tells whether it changed."""
    before = read_bounded(path) if path.is_file() else None
    current = Project(project.options)
    if path == project.shim_path:
        from mcpver.app.publishing.shim import write_project_shim

        write_project_shim(current)
    else:
        from mcpver.app.publishing.manifest_file import write_shipped_manifest

        write_shipped_manifest(current, path)
    return read_bounded(path) != before


def find_missing_wiring(project: Project, declared: Sequence[Migration]) -> Wiring | None:
    """Gives the wiring that the `declared` entries need, if the project lacks it.

    `project` is as it was before they were written. Only the first such entries of a release ask for it.
    """
    if project.config.server.behind_proxy or not any(map(_keeps_old_calls_working, declared)):
        return None
    keys = {entry.key for entry in declared}
    for entry in project.config.entries():
        is_new = entry.key not in keys and find_releasing_version(project, entry) is None
        if is_new and _keeps_old_calls_working(entry):
            return None
    wiring = find_wiring(project)
    return None if wiring is None or (wiring.has_key and wiring.has_code) else wiring


def _keeps_old_calls_working(entry: Migration) -> bool:
    if isinstance(entry, NameChange):
        return entry.mode != "error"
    return isinstance(entry, ParameterChange | Conversion)
