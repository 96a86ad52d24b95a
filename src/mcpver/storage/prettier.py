"""Keeps mcpver's JSON files from failing a Prettier check that has options of its own.

The files have the layout of Prettier's default options. JSON has no comment that turns Prettier off, so
under other options they are listed in .prettierignore.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from mcpver.storage.files import read_bounded
from mcpver.storage.git import folders_up_to_top
from mcpver.support.text_encoding import decode_text

_IGNORE_FILE = ".prettierignore"
_CONFIG_FILES = (".prettierrc*", "prettier.config.*")
# As a key it is Prettier's options, a shared configuration, or a dependency.
_IN_PACKAGE_JSON = re.compile(rb'"prettier"\s*:')


def ignore_in_prettier(folder: Path, paths: Sequence[Path]) -> dict[Path, bytes]:
    """Gives the new contents of each .prettierignore, in or above `folder`, that has to list these paths.

    Prettier reads only the one in the folder where it is run, which may be a package or the repository.
    """
    from pathspec import GitIgnoreSpec

    changes = {}
    for root in filter(_runs_prettier, folders_up_to_top(folder)):
        file = root / _IGNORE_FILE
        data = read_bounded(file) if file.is_file() else b""
        ignored = GitIgnoreSpec.from_lines(decode_text(data, "replace").splitlines())
        inside = [path.resolve() for path in paths if path.resolve().is_relative_to(root.resolve())]
        names = [path.relative_to(root.resolve()).as_posix() for path in inside]
        if missing := [name for name in names if not ignored.match_file(name)]:
            changes[file] = _append_patterns(data, missing)
    return changes


def _runs_prettier(folder: Path) -> bool:
    if (folder / _IGNORE_FILE).is_file() or any(any(folder.glob(pattern)) for pattern in _CONFIG_FILES):
        return True
    package = folder / "package.json"
    return package.is_file() and bool(_IN_PACKAGE_JSON.search(read_bounded(package)))


def _append_patterns(data: bytes, names: list[str]) -> bytes:
    line_end = b"\r\n" if b"\r\n" in data else b"\n"
    if data and not data.endswith(b"\n"):
        data += line_end
    # A star stays a glob.
    patterns = ["/" + re.sub(r"[\[\]?\\]", r"\\\g<0>", name) for name in names]
    return data + b"".join(line.encode() + line_end for line in ["# Written by mcpver", *patterns])
