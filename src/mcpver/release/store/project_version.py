"""Reads the version that a project declares for itself."""

import json
import re
from pathlib import Path

from mcpver.storage.files import read_bounded
from mcpver.storage.git import ask_git
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import Json, as_object, as_text, parse_json
from mcpver.support.merge_conflicts import refuse_merge_conflict
from mcpver.support.phrasing import show_value
from mcpver.support.toml_text import parse_toml
from mcpver.support.version import Version

GIT_TAG = "git-tag"
_FILES = ("pyproject.toml", "package.json", "Cargo.toml", "VERSION")
_TOML_KEYS = ("project.version", "tool.poetry.version", "package.version", "workspace.package.version")
_ASSIGNMENT = r"""(?im)\b_*version_*(?:\s*:\s*\w+)?\s*:?=\s*["']([^"'\n]+)["']"""


def read_version(folder: Path, source: str) -> Version | None:
    """`source` is a file, or git-tag with perhaps a :PREFIX. None where there is no tag yet."""
    if source.partition(":")[0] == GIT_TAG:
        prefix = source.partition(":")[2]
        tags = (
            tag.removeprefix(prefix)
            for tag in ask_git(folder, "tag", "--merged").split()
            if tag.startswith(prefix)
        )
        # The highest, because the nearest may be that of a hotfix that was merged back.
        versions = filter(None, map(Version.find, (tag for tag in tags if "." in tag)))
        return max(versions, default=None)
    path = folder / source
    if not path.is_file():
        hint = did_you_mean(source, (*_FILES, GIT_TAG, "server")) or "; name a file, git-tag or server"
        raise McpverError(f"server.version_from names {path}, which is no file{hint}")
    text = _version_in(path)
    if version := Version.find(text):
        return version
    problem = f"{show_value(text)} in {path} is not a version" if text else f"{path} states no version"
    raise McpverError(f"{problem}; point server.version_from at the file that does, or at git-tag")


def find_version_source(folder: Path) -> str | None:
    """The nearest file that states a version, within the repository; failing that, its tags."""
    top = ask_git(folder, "rev-parse", "--show-cdup")
    for depth in range(top.count("..") + 1):
        for name in (f"{'../' * depth}{file}" for file in _FILES):
            if (folder / name).is_file():
                if Version.find(_version_in(folder / name)):
                    return name
                hatch = name.endswith(".toml") and _at(_read(folder / name), "tool.hatch.version.path")
                if hatch and (folder / "/".join([*[".."] * depth, hatch])).is_file():
                    return f"{'../' * depth}{hatch}"
    return GIT_TAG if read_version(folder, GIT_TAG) else None


def _version_in(path: Path) -> str:
    content = _read(path)
    if isinstance(content, str):
        assigned = re.search(_ASSIGNMENT, content)
        return assigned[1] if assigned else content.strip() if len(content.split()) == 1 else ""
    return next(filter(None, (_at(content, key) for key in ("version", *_TOML_KEYS))), "")


def _read(path: Path) -> Json:
    data = read_bounded(path)
    try:
        text = data.decode(json.detect_encoding(data))
        if path.suffix.lower() == ".toml":
            return parse_toml(text)
        if path.suffix.lower() == ".json":
            return as_object(parse_json(text))
        refuse_merge_conflict(text)
        return text
    except ValueError as error:
        raise McpverError(f"cannot read the version from {path}: {error}") from None


def _at(document: Json, key: str) -> str:
    for step in key.split("."):
        document = as_object(document).get(step)
    return as_text(document)
