"""The use case of `mcpver notes --changeset`: writes the changeset for what is unreleased."""

import re
from pathlib import Path
from typing import NamedTuple

from mcpver.app.project import Project
from mcpver.app.publishing.notes import notes_of_project
from mcpver.release.gate.pending_version import find_smallest_request
from mcpver.release.history.notes_formats import notes_as_markdown
from mcpver.release.store.project_version import CHANGESETS
from mcpver.release.tooling.changeset_text import format_changeset
from mcpver.release.tooling.changesets import (
    Changeset,
    ChangesetPackage,
    find_package,
    list_versions_by_request,
    read_changeset,
)
from mcpver.storage.files import read_bounded, write_together
from mcpver.support.bump import Bump
from mcpver.support.merge_conflicts import find_conflict_marker
from mcpver.support.text_encoding import decode_text
from mcpver.support.version import Version


class WrittenChangeset(NamedTuple):
    """The changeset's file, and the bump that it asks for. With "none", nothing was written."""

    path: Path
    package: str
    request: Bump


def write_changeset(project: Project) -> WrittenChangeset:
    """Writes one changeset for all changes since the last release. A second run rewrites the same file."""
    kind, _, folder = (project.config.server.version_from or "").partition(":")
    package = find_package(project.folder / folder if kind == CHANGESETS else project.folder)
    path = _choose_path(package)
    [notes] = notes_of_project(project, None, every_release=False)
    if notes.previous is None or notes.bump == "none" or project.lineage.find(notes.version):
        return WrittenChangeset(path, package.name, "none")
    assert project.baseline_stamp
    last = Version.parse(project.baseline_stamp.version)
    request = find_smallest_request(list_versions_by_request(package), last, notes.bump)
    with project.locked():
        text = format_changeset(
            package.name, request, notes.bump, notes_as_markdown(notes), _read_earlier(path)
        )
        write_together({path: text.encode()})
    return WrittenChangeset(path, package.name, request)


def _choose_path(package: ChangesetPackage) -> Path:
    """The name has the version in it, because in pre mode a used changeset stays and is never read again."""
    name = re.sub(r"[^a-z0-9]+", "-", f"mcpver-{package.name}-after-{package.version.text}".lower())
    return package.changesets / f"{name}.md"


def _read_earlier(path: Path) -> Changeset | None:
    """After two branches have each written the file, it is written from scratch."""
    if not path.exists() or find_conflict_marker(decode_text(read_bounded(path), "replace")):
        return None
    return read_changeset(path)
