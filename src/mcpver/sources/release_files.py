"""Finds the files of a project's recorded releases, which are named `contracts/VERSION.json`."""

from collections.abc import Collection
from pathlib import Path

from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names
from mcpver.support.version import Version

RELEASES_FOLDER = "contracts"
_MAX_SHOWN_VERSIONS = 10


def list_recorded_versions(folder: Path) -> list[str]:
    """Gives the versions that have a file in `folder`, in the order of the files' names."""
    versions = []
    for path in sorted(folder.glob("*.json"), key=lambda path: path.name):
        version = Version.find(path.stem)
        if version and version.text == path.stem:
            versions.append(path.stem)
    return versions


def find_recorded_version(written: str, recorded: Collection[str]) -> str | None:
    """Gives the recorded version that `written` means. A version can be spelled in several ways."""
    if written in recorded:
        return written
    wanted = Version.find(written)
    if not wanted:
        return None
    return next((version for version in recorded if Version.parse(version).identity == wanted.identity), None)


def require_recorded_version(written: str, recorded: Collection[str]) -> str:
    """As `find_recorded_version`, but raises McpverError if there is no such release."""
    if version := find_recorded_version(written, recorded):
        return version
    shown = join_names(sorted(recorded, key=Version.parse, reverse=True), _MAX_SHOWN_VERSIONS)
    raise McpverError(f"there is no release {Version.parse(written).text} (recorded: {shown or 'none'})")


def find_release_file(project_folder: Path, written_version: str) -> Path:
    """Gives the file of a release. Raises McpverError if there is no such release."""
    folder = project_folder / RELEASES_FOLDER
    return folder / f"{require_recorded_version(written_version, list_recorded_versions(folder))}.json"
