"""Finds the files of a project's recorded releases, which are named `contracts/VERSION.json`."""

from pathlib import Path

from mcpver.support.version import Version
from mcpver.support.version_lookup import require_recorded_version

RELEASES_FOLDER = "contracts"


def list_recorded_versions(folder: Path) -> list[str]:
    """Gives the versions that have a file in `folder`, in the order of the files' names."""
    versions = []
    for path in sorted(folder.glob("*.json"), key=lambda path: path.name):
        version = Version.find(path.stem)
        if version and version.text == path.stem:
            versions.append(path.stem)
    return versions


def find_release_file(project_folder: Path, written_version: str) -> Path:
    """Gives the file of a release. Raises McpverError if there is no such release."""
    folder = project_folder / RELEASES_FOLDER
    return folder / f"{require_recorded_version(written_version, list_recorded_versions(folder))}.json"
