"""Reads a project's current version from any place that `server.version_from` can name, and finds that place."""

from pathlib import Path
from typing import NamedTuple

from mcpver.release.store.project_version import CHANGESETS, CONVENTIONAL_COMMITS, read_version
from mcpver.support.errors import McpverError
from mcpver.support.version import Version


class ReleaseTool(NamedTuple):
    name: str
    version_from: str


def read_declared_version(folder: Path, source: str) -> Version | None:
    """Reads the version as it stands, without any bump that is pending."""
    kind, _, package = source.partition(":")
    if kind not in (CHANGESETS, CONVENTIONAL_COMMITS):
        return read_version(folder, source)
    if not (folder / package).is_dir():
        raise McpverError(f"server.version_from names {folder / package}, which is no folder")
    if kind == CHANGESETS:
        from mcpver.release.tooling.changesets import find_package

        return find_package(folder / package).version
    from mcpver.release.tooling.commit_history import read_current_version

    return read_current_version(folder / package)


def find_release_tool(folder: Path) -> ReleaseTool | None:
    """Finds the tool that sets the version of the package in this folder."""
    from mcpver.release.tooling.changesets import is_versioned_by_changesets
    from mcpver.release.tooling.commit_settings import read_commit_settings

    if is_versioned_by_changesets(folder):
        return ReleaseTool("changesets", CHANGESETS)
    tool = read_commit_settings(folder).dialect.tool
    return ReleaseTool(tool, CONVENTIONAL_COMMITS) if tool else None
