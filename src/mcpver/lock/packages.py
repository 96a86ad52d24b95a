"""Finds the package that an entry or a guard runs."""

import re
from collections.abc import Sequence

from mcpver.clients.launched_package import LaunchedPackage, find_launched_package
from mcpver.sources.spec import Source

_PACKAGE_SOURCE = re.compile(r"(?P<registry>npm|pypi):(?P<package>\S+)")
_RUNNERS = {"npm": "npx", "pypi": "uvx"}


def find_package(words: Sequence[str]) -> LaunchedPackage | None:
    """Find the package in a command, or in the `npm:` or `pypi:` SOURCE that a guard is given."""
    source = _PACKAGE_SOURCE.match(words[0])
    if source is None:
        return find_launched_package(words)
    package = find_launched_package((_RUNNERS[source["registry"]], source["package"]))
    return package._replace(word_index=0) if package else None


def find_source_package(source: Source) -> LaunchedPackage | None:
    """Find the package that a source runs."""
    if source.kind == "cmd":
        return find_package((source.target, *source.arguments))
    return find_package([f"{source.kind}:{source.target}"])


def get_requested_version(package: LaunchedPackage | None) -> str:
    """Give the version, range or tag that a package is started with. Empty if there is no package."""
    if package is None:
        return ""
    return package.version.removeprefix("v") or "latest"
