"""Where a CI system should show a finding."""

import json
import os
import re
from functools import cache
from pathlib import Path

from mcpver.store.files import read_bounded
from mcpver.store.git import ask_git

# A name as JSON or a decorator gives it, or as a function has it.
_DEFINITION = re.compile(r"""(?:\bname["']?\s*[:=]\s*["']|\bdef |[tT]ool\(["'])([\w.-]+)""")


@cache
def path_in_repository(path: Path) -> str:
    top = ask_git(Path(), "rev-parse", "--show-toplevel")
    relative = os.path.relpath(os.path.realpath(path), top) if top else ".."
    return Path(path if relative.startswith("..") else relative).as_posix()


def line_of_name(path: Path, name: str) -> int:
    return _definitions(path).get(name, 1)


@cache
def _definitions(path: Path) -> dict[str, int]:
    lines: dict[str, int] = {}
    data = read_bounded(path)
    for number, line in enumerate(data.decode(json.detect_encoding(data), "replace").split("\n"), 1):
        for name in _DEFINITION.findall(line):
            lines.setdefault(name, number)
    return lines
