"""What follows a change to the migrations in mcpver.toml, so that the server really serves them."""

from collections.abc import Sequence
from pathlib import Path

from mcpver.app.migrating.entries import find_releasing_version
from mcpver.app.project import Project
from mcpver.app.wiring.choice import find_wiring
from mcpver.app.wiring.lines import Wiring
from mcpver.migrations.declarations import Conversion, Migration, NameChange, ParameterChange
from mcpver.storage.files import read_bounded


def rewrite_shim(project: Project) -> Path | None:
    """Writes the shim for mcpver.toml as it is now, which starts the server. Gives None if no shim is set."""
    if not project.config.server.shim:
        return None
    from mcpver.app.publishing.shim import write_project_shim

    return write_project_shim(Project(project.options))


def rewrite_stale_shim(project: Project) -> Path | None:
    """Like `rewrite_shim`, but gives None if the file was current already."""
    path = project.shim_path
    before = read_bounded(path) if path and path.is_file() else None
    written = rewrite_shim(project)
    return written if written and read_bounded(written) != before else None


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
