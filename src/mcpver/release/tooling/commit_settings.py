"""Reads how release-please or semantic-release is set up for one package."""

import re
from pathlib import Path

from msgspec import Struct

from mcpver.release.store.project_version import (
    find_version_file,
    read_file_version,
    read_optional_object,
)
from mcpver.release.tooling.commit_messages import CommitDialect
from mcpver.storage.files import read_bounded
from mcpver.storage.git import folders_up_to_top
from mcpver.support.bump import Bump
from mcpver.support.json_value import JsonObject, as_list, as_object, as_text, encode_json
from mcpver.support.text_encoding import decode_text
from mcpver.support.version import Version

_TAG_FORMAT = re.compile(r"""tagFormat["']?\s*:\s*["'`]?([^"'`\s$]*)\\?\$\{version\}""")
# With any of these, semantic-release does not use its default preset, or may not.
_OWN_PRESET = re.compile(r"conventionalcommits|breakingHeaderPattern|\bextends\b")


class CommitSettings(Struct, frozen=True, kw_only=True):
    """Which commits count for a package, and how."""

    # Only commits that change this folder count. None stands for the whole repository.
    folder: Path | None = None
    excluded: tuple[Path, ...] = ()
    # What may come before the version in the package's tags.
    tag_prefixes: tuple[str, ...] = ("",)
    # The version in the file that the tool keeps up to date.
    version: Version | None = None
    forced_version: Version | None = None
    dialect: CommitDialect = CommitDialect()
    # What a request is lowered to below 1.0.0.
    requests_below_1: dict[Bump, Bump] = {}


def read_commit_settings(folder: Path) -> CommitSettings:
    """Finds the nearest configuration of either tool. Without one, it goes by the nearest package."""
    parents = folders_up_to_top(folder)
    for parent in parents:
        if settings := _read_release_please(parent, folder) or _read_semantic_release(parent, parents[-1]):
            return settings
    name = find_version_file(folder)
    if name is None:
        return CommitSettings()
    # A version file that Hatch reads lies below its package.
    package = parents[name.count("../")]
    version = read_file_version(folder / name)
    if package == parents[-1]:
        return CommitSettings(version=version)
    return CommitSettings(folder=package, tag_prefixes=_guess_tag_prefixes(package), version=version)


def _read_release_please(root: Path, folder: Path) -> CommitSettings | None:
    config = read_optional_object(root / "release-please-config.json")
    versions = read_optional_object(root / ".release-please-manifest.json")
    packages = as_object(config.get("packages"))
    keys = [key for key in packages or versions if folder.resolve().is_relative_to((root / key).resolve())]
    if not keys:
        return None
    key = max(keys, key=lambda key: len(Path(key).parts))
    options = config | as_object(packages.get(key))
    is_root = not Path(key).parts
    lowered: dict[Bump, Bump] = {}
    if options.get("bump-minor-pre-major"):
        lowered["major"] = "minor"
    if options.get("bump-patch-for-minor-pre-major"):
        lowered["minor"] = "patch"
    return CommitSettings(
        dialect=CommitDialect("release-please"),
        folder=None if is_root else root / key,
        excluded=tuple(root / as_text(path) for path in as_list(options.get("exclude-paths"))),
        tag_prefixes=_list_release_please_prefixes(root / key, options, is_root=is_root),
        version=Version.find(as_text(versions.get(key))),
        forced_version=Version.find(as_text(options.get("release-as"))),
        requests_below_1=lowered,
    )


def _list_release_please_prefixes(package: Path, options: JsonObject, *, is_root: bool) -> tuple[str, ...]:
    if options.get("include-component-in-tag") is False:
        return ("",)
    name = as_text(options.get("component") or options.get("package-name")) or _read_package_name(package)
    prefix = name.rpartition("/")[2] + (as_text(options.get("tag-separator")) or "-")
    return (prefix, "") if is_root else (prefix,)


def _read_semantic_release(folder: Path, top: Path) -> CommitSettings | None:
    text = _read_semantic_release_text(folder)
    if text is None:
        return None
    is_package = folder != top
    prefixes = ("",)
    if tag_format := _TAG_FORMAT.search(text):
        prefixes = (tag_format[1],)
    return CommitSettings(
        folder=folder if is_package else None,
        tag_prefixes=(*_guess_tag_prefixes(folder), *prefixes) if is_package else prefixes,
        dialect=CommitDialect("semantic-release", reads_mark=bool(_OWN_PRESET.search(text))),
    )


def _read_semantic_release_text(folder: Path) -> str | None:
    """Gives the configuration as text, because it may be JavaScript, which mcpver does not run."""
    for path in (*sorted(folder.glob(".releaserc*")), *sorted(folder.glob("release.config.*"))):
        return decode_text(read_bounded(path), "replace")
    package = read_optional_object(folder / "package.json")
    if "release" in package or "semantic-release" in as_object(package.get("devDependencies")):
        return encode_json(package.get("release")).decode()
    return None


def _guess_tag_prefixes(package: Path) -> tuple[str, ...]:
    name = _read_package_name(package)
    return (f"{name}@", f"{name}-", f"{name.rpartition('/')[2]}-")


def _read_package_name(package: Path) -> str:
    return as_text(read_optional_object(package / "package.json").get("name")) or package.resolve().name
