"""The use case of `mcpver shim`: writes the file that serves the migrations inside a Node server."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.app.publishing.manifest import project_manifest
from mcpver.app.wiring.choice import find_wiring
from mcpver.app.wiring.lines import Wiring
from mcpver.config.editing import with_shipped_file
from mcpver.config.manifest_file import read_manifest
from mcpver.config.tables import Config
from mcpver.migrations.manifest import Manifest
from mcpver.release.manifest.variants import manifest_before_first_release
from mcpver.serve.shim.generate import generate_shim, is_shim
from mcpver.storage.files import discard_drafts, read_bounded, write_atomically, write_together
from mcpver.support.errors import McpverError
from mcpver.support.merge_conflicts import find_conflict_marker
from mcpver.support.text_encoding import decode_text


def write_project_shim(project: Project, path: Path | None = None) -> Path:
    """Writes the shim of a project, by default to the file that `server.shim` names. Gives the file."""
    if path is None:
        path = project.shim_path
    if path is None:
        raise McpverError("no file is named for the shim; pass -o FILE, or set server.shim in mcpver.toml")
    with _importable_shim(project, path):
        manifest = project_manifest(project)
        with project.locked():
            discard_drafts([path])
            write_shim(manifest, path)
    return path


def add_shim(project: Project) -> Wiring | None:
    """Writes a project's first shim beside the server's code, and names it in `server.shim`.

    Gives what is left to do, or None if the project has no Node server of its own.
    """
    wiring = find_wiring(project)
    if wiring is None or wiring.key != "shim":
        return None
    # Refuses a file that cannot be edited, before anything is written.
    with_shipped_file(project.file, "shim", wiring.file)
    write_project_shim(project, project.folder / wiring.file)
    with project.locked() as current:
        if current.config.server.shim != wiring.file:
            edited = with_shipped_file(current.file, "shim", wiring.file)
            write_together({edited.path: edited.encode()})
    return replace(wiring, has_key=True)


@contextmanager
def _importable_shim(project: Project, path: Path) -> Iterator[None]:
    """Puts an empty shim in place of one that is missing or has a merge conflict, and undoes that on a failure.

    The server has to start before its shim can be written, and it may import the file already.
    """
    refuse_other_file(path)
    before = read_bounded(path) if path.is_file() else None
    text = decode_text(before or b"", "replace")
    if text.strip() and find_conflict_marker(text) is None:
        yield
        return
    write_shim(manifest_before_first_release(Config(server=project.config.server), None, None), path)
    try:
        yield
    except BaseException:
        write_together({path: before})
        raise


def write_manifest_shim(manifest_file: Path, path: Path | None) -> Path:
    """Writes the shim for a manifest file. Gives the file."""
    if path is None:
        raise McpverError("--manifest needs a file for the shim; pass -o FILE")
    write_shim(read_manifest(manifest_file), path)
    return path


def write_shim(manifest: Manifest, path: Path) -> None:
    """Writes a shim atomically. Raises McpverError if the path holds anything but a shim."""
    text = generate_shim(manifest, path.name)
    refuse_other_file(path)
    write_atomically(path, text.encode())


def refuse_other_file(path: Path) -> None:
    """Raises McpverError if writing a shim to this path would destroy something. An empty file may be replaced."""
    if not path.exists():
        return
    if path.is_file():
        existing = read_bounded(path)
        if is_shim(existing) or not existing.strip():
            return
    raise McpverError(f"{path} is not a shim, and is never overwritten; name another file")
