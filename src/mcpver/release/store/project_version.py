"""Reads the version that a project declares for itself."""

import re
from pathlib import Path

from mcpver.storage.files import read_bounded
from mcpver.storage.git import ask_git, folders_up_to_top
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import Json, JsonObject, as_object, as_text, parse_json
from mcpver.support.merge_conflicts import refuse_merge_conflict
from mcpver.support.phrasing import show_value
from mcpver.support.text_encoding import decode_text
from mcpver.support.toml_text import parse_toml
from mcpver.support.version import Version

GIT_TAG = "git-tag"
CHANGESETS = "changesets"
CONVENTIONAL_COMMITS = "conventional-commits"
_KEYWORDS = (GIT_TAG, "server", CHANGESETS, CONVENTIONAL_COMMITS)
_FILES = ("pyproject.toml", "package.json", "Cargo.toml", "VERSION")
_TOML_KEYS = ("project.version", "tool.poetry.version", "package.version", "workspace.package.version")
_ASSIGNMENT = r"""(?im)\b_*version_*(?:\s*:\s*\w+)?\s*:?=\s*["']([^"'\n]+)["']"""


def read_version(folder: Path, source: str) -> Version | None:
    """Reads the version from `source`, which is a file, `git-tag` or `git-tag:PREFIX`.

    Gives None if there is no tag yet.
    """
    kind, _, prefix = source.partition(":")
    if kind == GIT_TAG:
        return max(list_version_tags(folder, prefix).values(), default=None)
    path = folder / source
    if not path.is_file():
        hint = (
            did_you_mean(source, (*_FILES, *_KEYWORDS)) or f"; name a file, or one of {', '.join(_KEYWORDS)}"
        )
        raise McpverError(f"server.version_from names {path}, which is no file{hint}")
    return read_file_version(path)


def read_file_version(path: Path) -> Version:
    """Reads the version that a file states."""
    text = _find_version_text(path)
    if version := Version.find(text):
        return version
    problem = f"{show_value(text)} in {path} is not a version" if text else f"{path} states no version"
    raise McpverError(f"{problem}; point server.version_from at the file that does, or at git-tag")


def find_version_source(folder: Path) -> str | None:
    """Finds the nearest file in the repository that states a version. Failing that, it tries the tags."""
    return find_version_file(folder) or (GIT_TAG if read_version(folder, GIT_TAG) else None)


def find_version_file(folder: Path) -> str | None:
    """Finds the nearest file in the repository that states a version, as a path from this folder."""
    for depth, parent in enumerate(folders_up_to_top(folder)):
        for name in _FILES:
            if found := _find_file_with_version(parent, name):
                return "../" * depth + found
    return None


def read_optional_object(path: Path) -> JsonObject:
    """Reads a JSON or TOML file. Gives an empty object if there is no such file."""
    return as_object(_read_document(path)) if path.is_file() else {}


def _find_file_with_version(folder: Path, name: str) -> str | None:
    """Gives `name` if that file states a version, or the file that it tells Hatch to read one from."""
    path = folder / name
    if not path.is_file():
        return None
    if Version.find(_find_version_text(path)):
        return name
    if path.suffix == ".toml":
        hatch_path = _text_at_key(_read_document(path), "tool.hatch.version.path")
        if hatch_path and (folder / hatch_path).is_file():
            return hatch_path
    return None


def list_version_tags(folder: Path, prefix: str) -> dict[str, Version]:
    """Lists the versions that HEAD's history is tagged with, by tag.

    The highest is the last release. The nearest may be that of a hotfix that was merged back.
    """
    versions = {}
    for tag in ask_git(folder, "tag", "--merged").split():
        text = tag.removeprefix(prefix)
        if tag.startswith(prefix) and "." in text and (version := Version.find(text)):
            versions[tag] = version
    return versions


def _find_version_text(path: Path) -> str:
    content = _read_document(path)
    if isinstance(content, str):
        if assignment := re.search(_ASSIGNMENT, content):
            return assignment[1]
        return content.strip() if len(content.split()) == 1 else ""
    for key in ("version", *_TOML_KEYS):
        if text := _text_at_key(content, key):
            return text
    return ""


def _read_document(path: Path) -> Json:
    data = read_bounded(path)
    try:
        text = decode_text(data)
        if path.suffix.lower() == ".toml":
            return parse_toml(text)
        if path.suffix.lower() == ".json":
            return as_object(parse_json(text))
        refuse_merge_conflict(text)
        return text
    except ValueError as error:
        raise McpverError(f"cannot read the version from {path}: {error}") from None


def _text_at_key(document: Json, key: str) -> str:
    for step in key.split("."):
        document = as_object(document).get(step)
    return as_text(document)
