"""Where a CI system should show a finding."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from mcpver.storage.files import read_bounded
from mcpver.storage.git import ask_git
from mcpver.support.text_encoding import decode_text

# A name as JSON or a decorator gives it, or as a function has it.
_DEFINITION = re.compile(r"""(?:\bname["']?\s*[:=]\s*["']|\bdef |[tT]ool\(["'])([\w.-]+)""")

# The files that stand for a project as a whole.
_PROJECT_FILES = ("mcpver.toml", "server.json", "package.json", "pyproject.toml", "README.md")


def choose_default_file(sources: Sequence[str]) -> str:
    """Choose a file of the repository for findings that have none, such as those about a package.

    `sources` are the labels of what was looked at. One such as git:HEAD:tools.json ends in a file.
    """
    named = [label.rpartition(":")[2] for label in reversed(sources)]
    for name in (*named, *_PROJECT_FILES):
        if os.path.isfile(name):
            path = path_in_repository(Path(name))
            if not (os.path.isabs(path) or path.startswith("..")):
                return path
    first_tracked = ask_git(Path(), "ls-files", "--full-name", "-z").partition("\0")[0]
    return first_tracked or _PROJECT_FILES[0]


def resolve_path(label: str) -> str:
    """Give a file's path in the repository. A label that is no path stays as it is."""
    return path_in_repository(Path(label)) if os.path.isfile(label) else label


@cache
def path_in_repository(path: Path) -> str:
    """Gives a path from the top of the git repository. One outside the repository stays as it is."""
    top = ask_git(Path(), "rev-parse", "--show-toplevel")
    relative = os.path.relpath(os.path.realpath(path), top) if top else ".."
    return Path(path if relative.startswith("..") else relative).as_posix()


def line_of_name(path: Path, name: str) -> int:
    """Finds the line on which a file defines a tool, or else gives line 1."""
    return _definitions(path).get(name, 1)


@cache
def _definitions(path: Path) -> dict[str, int]:
    lines: dict[str, int] = {}
    data = read_bounded(path)
    for number, line in enumerate(decode_text(data, "replace").split("\n"), 1):
        for name in _DEFINITION.findall(line):
            lines.setdefault(name, number)
    return lines
