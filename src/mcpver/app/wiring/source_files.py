"""Finds the files that a project's server is written in."""

import os
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from mcpver.app.project import Project
from mcpver.support.text_encoding import decode_text

_BUILD_FOLDERS = frozenset({"build", "dist", "out"})
_OTHER_FOLDERS = frozenset(
    {"node_modules", "site-packages", "vendor", "coverage", "docs", "examples", "test", "tests", "__tests__"}
)
# The result is only advice, so a huge repository is not searched to its end.
_MAX_FILES = 2000
_MAX_FOLDERS = 2000
_MAX_BYTES = 1_000_000


def find_script(project: Project, suffixes: Collection[str]) -> Path | None:
    """Finds the project's own file among the words of `server.command`."""
    folder = project.folder.resolve()
    for word in project.config.server.command:
        path = Path(os.path.normpath(folder / word))
        is_own = path.is_relative_to(folder) or not Path(word).is_absolute()
        if path.suffix in suffixes and is_own and "node_modules" not in path.parts and os.path.isfile(path):
            return path
    return None


def read_source_files(root: Path, suffixes: Collection[str]) -> dict[Path, str]:
    """Gives the text of each source file below `root`, except tests, dependencies and build output."""
    return {path: read_code(path) for path in islice(_walk_sources(root, suffixes), _MAX_FILES)}


def read_code(path: Path) -> str:
    """Gives the start of a file's text, or nothing if it cannot be read."""
    try:
        with path.open("rb") as file:
            return decode_text(file.read(_MAX_BYTES), errors="replace")
    except OSError:
        return ""


def _walk_sources(root: Path, suffixes: Collection[str]) -> Iterator[Path]:
    skipped = _BUILD_FOLDERS | _OTHER_FOLDERS
    for folder, folders, names in islice(os.walk(root), _MAX_FOLDERS):
        folders[:] = sorted(name for name in folders if name not in skipped and not name.startswith("."))
        for name in sorted(names):
            path = Path(folder, name)
            is_test = name.startswith("test_") or ".test." in name or ".spec." in name
            if path.suffix in suffixes and not is_test and os.path.isfile(path):
                yield path
