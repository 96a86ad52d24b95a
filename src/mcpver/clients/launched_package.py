"""Finds the package that a command such as `npx` or `uvx` downloads and runs."""

import os
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

Registry: TypeAlias = Literal["npm", "pypi"]

_RUNNERS: dict[tuple[str, ...], Registry] = {
    ("npx",): "npm",
    ("bunx",): "npm",
    ("pnpx",): "npm",
    ("bun", "x"): "npm",
    ("npm", "exec"): "npm",
    ("pnpm", "dlx"): "npm",
    ("yarn", "dlx"): "npm",
    ("uvx",): "pypi",
    ("uv", "tool", "run"): "pypi",
    ("pipx", "run"): "pypi",
}
_PACKAGE_FLAGS = {"npm": ("-p", "--package"), "pypi": ("--from", "--spec")}
_FLAGS_WITH_VALUE = re.compile(
    "-[pwcif]|--(registry|cache|prefix|userconfig|loglevel|workspace|node-options|python|with(-\\w+)?"
    "|(default-|extra-)?index(-url)?|env-file|constraints?|directory|project|exclude-newer|pip-args"
    "|find-links|index-strategy|prerelease|resolution|overrides?|cache-dir|config-file|python-preference"
    "|keyring-provider|allow-insecure-host|(refresh|upgrade|reinstall)-package|color)"
)
_PACKAGE = {
    "npm": re.compile(r"(?P<name>(?:@[\w.-]+/)?\w[\w.-]*)(?:@(?P<version>[\w.+^~<>=* -]+))?"),
    "pypi": re.compile(
        r"(?P<name>\w[\w.-]*)(?:\[[\w,-]+\])?(?:(?:@|==|(?=[<>~!]))(?P<version>[\w.+!<>=~*,-]+))?"
    ),
}
_EXACT_VERSION = {"npm": re.compile(r"v?\d+\.\d+\.\d+[\w.+-]*"), "pypi": re.compile(r"v?\d[\w.+!-]*")}


class LaunchedPackage(NamedTuple):
    """A package in a command."""

    registry: Registry
    name: str
    # As written: a version, a range or a tag. Empty if there is none.
    version: str
    # The place of the word that names it.
    word_index: int

    @property
    def is_pinned(self) -> bool:
        """Whether every start gets the same release."""
        return _EXACT_VERSION[self.registry].fullmatch(self.version) is not None


def find_launched_package(words: Sequence[str]) -> LaunchedPackage | None:
    """Find the package that a command runs. Gives None for any other command, and for a path or a URL."""
    # On Windows, people start npx through the shell.
    start = 2 if len(words) > 2 and words[1].lower() == "/c" else 0
    program = re.sub(r"\.(exe|cmd)$", "", os.path.basename(words[start].replace("\\", "/")).lower())
    for runner, registry in _RUNNERS.items():
        if (program, *words[start + 1 : start + len(runner)]) == runner:
            return _find_after_runner(words, start + len(runner), registry)
    return None


def _find_after_runner(words: Sequence[str], index: int, registry: Registry) -> LaunchedPackage | None:
    while index < len(words) and words[index].startswith("-"):
        flag, has_value, value = words[index].partition("=")
        if flag in _PACKAGE_FLAGS[registry]:
            if has_value:
                return _read_package(value, index, registry)
            index += 1
            break
        index += 2 if _FLAGS_WITH_VALUE.fullmatch(words[index]) else 1
    return _read_package(words[index], index, registry) if index < len(words) else None


def _read_package(word: str, index: int, registry: Registry) -> LaunchedPackage | None:
    found = _PACKAGE[registry].fullmatch(word)
    return LaunchedPackage(registry, found["name"], found["version"] or "", index) if found else None
