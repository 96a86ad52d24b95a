"""Reads the changesets that wait in a repository, and the version that `changeset version` makes of them."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import yaml

from mcpver.release.gate.pending_version import PendingVersion, raise_version
from mcpver.release.store.project_version import find_version_file, read_file_version, read_optional_object
from mcpver.storage.files import read_bounded
from mcpver.support.bump import BUMPS, Bump
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, JsonObject, as_list, as_text
from mcpver.support.merge_conflicts import refuse_merge_conflict
from mcpver.support.phrasing import show_value
from mcpver.support.text_encoding import decode_text
from mcpver.support.version import Version

_FRONT_MATTER = re.compile(r"^[ \t]*---[ \t]*$(.*?)^[ \t]*---[ \t]*$", re.DOTALL | re.MULTILINE)
_NOT_CHANGESETS = ("readme.md", "agents.md", "claude.md", "gemini.md")


class Changeset(NamedTuple):
    """One file in .changeset: the bump that it asks for, by package, and its text."""

    requests: dict[str, Bump]
    text: str


class ChangesetPackage(NamedTuple):
    """A package whose version is set by changesets."""

    name: str
    version: Version
    # The repository's .changeset folder.
    changesets: Path


def find_changeset_folder(folder: Path) -> Path | None:
    """Finds the .changeset folder that applies to this folder."""
    candidates = (parent / ".changeset" for parent in _list_folders_upward(folder))
    return next((path for path in candidates if path.is_dir()), None)


def _list_folders_upward(folder: Path) -> Iterator[Path]:
    """Goes up to the workspace, or else to the top of the repository. A copy without .git has changesets too."""
    for depth in range(len(folder.resolve().parts)):
        parent = folder.joinpath(*[".."] * depth)
        yield parent
        if (parent / ".changeset").is_dir() or (parent / ".git").exists():
            return


def is_versioned_by_changesets(folder: Path) -> bool:
    """Tells whether the repository has changesets, and the nearest version is that of a package.json."""
    if find_changeset_folder(folder) is None:
        return False
    name = find_version_file(folder) or ""
    return name.endswith("package.json") and "name" in read_optional_object(folder / name)


def find_package(folder: Path) -> ChangesetPackage:
    """Reads the nearest package.json that has a name and a version."""
    changesets = find_changeset_folder(folder)
    if changesets is None:
        raise McpverError(
            f"there is no .changeset folder in or above {folder}; run changeset init, or change server.version_from"
        )
    for parent in _list_folders_upward(folder):
        path = parent / "package.json"
        document = read_optional_object(path)
        if "name" in document and "version" in document:
            return ChangesetPackage(as_text(document["name"]), read_file_version(path), changesets)
    raise McpverError(
        f"no package.json in or above {folder} has a name and a version; "
        'name the folder of the package, as in server.version_from = "changesets:packages/server"'
    )


def read_pending_version(package: ChangesetPackage) -> PendingVersion:
    """Works out the version that the waiting changesets give this package."""
    config = read_optional_object(package.changesets / "config.json")
    pre_mode = read_optional_object(package.changesets / "pre.json")
    # In pre mode, a changeset stays in the folder after a pre-release has used it.
    used = as_list(pre_mode.get("changesets")) if pre_mode.get("mode") == "pre" else []
    requests = [
        request
        for path in sorted(package.changesets.glob("*.md"))
        if path.stem not in used and path.name.lower() not in _NOT_CHANGESETS and path.name[0] != "."
        for request in read_changeset(path).requests.items()
    ]
    request = _find_highest_request(package.name, requests, config)
    if request == "none" and pre_mode.get("mode") == "exit" and package.version.is_preview:
        request = "patch"
    by_request = list_versions_by_request(package)
    return PendingVersion(source="changesets", version=by_request.get(request), by_request=by_request)


def list_versions_by_request(package: ChangesetPackage) -> dict[Bump, Version]:
    """Gives the version that a patch, a minor and a major changeset would each lead to."""
    pre_mode = read_optional_object(package.changesets / "pre.json")
    return {bump: _find_next_version(package.version, bump, pre_mode) for bump in BUMPS[1:]}


def read_changeset(path: Path) -> Changeset:
    """Reads one changeset. Raises McpverError for one that the changeset command would refuse too."""
    try:
        text = decode_text(read_bounded(path)).replace("\r\n", "\n")
        refuse_merge_conflict(text)
        match = _FRONT_MATTER.search(text)
        if not match:
            raise ValueError("it has no front matter between two lines of ---")
        return Changeset(_parse_requests(match[1]), text[match.end() :].strip())
    except ValueError as error:
        raise McpverError(f"cannot read the changeset {path}: {error}") from None


def _parse_requests(front_matter: str) -> dict[str, Bump]:
    expected = 'each line of its front matter must look like "package-name": patch'
    try:
        # This loader makes nothing but text, lists and mappings, so a package named 123 keeps its name.
        requests = yaml.load(front_matter, yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError):
        raise ValueError(expected) from None
    if not isinstance(requests, dict):
        raise ValueError(expected)
    for name, request in requests.items():
        if request not in BUMPS:
            raise ValueError(f"the bump of {show_value(name)} must be major, minor, patch or none")
    return requests


def _find_highest_request(name: str, requests: list[tuple[str, Bump]], config: JsonObject) -> Bump:
    """A fixed group is always released together. A linked group only shares the bump of its releases."""
    ignored = config.get("ignore")
    if _is_member(name, ignored):
        return "none"
    requests = [
        (other, bump) for other, bump in requests if bump != "none" and not _is_member(other, ignored)
    ]
    groups = list(as_list(config.get("fixed")))
    if any(other == name for other, _ in requests):
        groups += as_list(config.get("linked"))
    own_groups = [group for group in groups if _is_member(name, group)]
    bumps = [
        bump
        for other, bump in requests
        if other == name or any(_is_member(other, group) for group in own_groups)
    ]
    return max(bumps, key=BUMPS.index, default="none")


def _is_member(name: str, patterns: Json) -> bool:
    """Matches a package against a list of globs, in which `!` takes packages out again."""
    is_member = False
    for pattern in map(as_text, as_list(patterns)):
        if fnmatchcase(name, pattern.removeprefix("!")):
            is_member = not pattern.startswith("!")
    return is_member


def _find_next_version(current: Version, request: Bump, pre_mode: JsonObject) -> Version:
    version = raise_version(current, request)
    if pre_mode.get("mode") != "pre":
        return version
    last_number = re.search(r"\.(\d+)$", current.suffix)
    number = int(last_number[1]) + 1 if last_number else 0
    return Version.parse(f"{version.text}-{as_text(pre_mode.get('tag'))}.{number}")
