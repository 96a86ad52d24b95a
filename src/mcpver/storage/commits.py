"""Reads files as a git commit has them, without checking it out."""

import subprocess
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE

_REGULAR_FILE_MODES = (b"100644", b"100755")


def list_committed_files(folder: Path, commit: str, paths: Sequence[str]) -> dict[str, str]:
    """Gives the object id of each regular file at or below these paths. All paths are relative to `folder`."""
    files = {}
    listing = _run_git(folder, ["--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", *paths])
    for row in listing.split(b"\0")[:-1]:
        about, _, path = row.partition(b"\t")
        mode, _, object_id = about.split()
        if mode in _REGULAR_FILE_MODES:
            files[path.decode(errors="replace")] = object_id.decode()
    return files


def read_committed_files(folder: Path, files: dict[str, str]) -> dict[str, bytes]:
    """Gives the contents of files that `list_committed_files` found."""
    request = "".join(f"{object_id}\n" for object_id in files.values()).encode()
    sizes = _run_git(folder, ["cat-file", "--batch-check=%(objectsize)"], request).splitlines()
    for path, size in zip(files, sizes, strict=True):
        if not size.isdigit():
            raise McpverError(f"git does not have the committed {path}; run git fetch")
    if sum(map(int, sizes)) > MAX_BYTES:
        raise McpverError(f"the committed files in {folder} hold {TOO_LARGE}")
    output = BytesIO(_run_git(folder, ["cat-file", "--batch"], request))
    contents = {}
    for path, size in zip(files, sizes, strict=True):
        output.readline()  # The object's id, type and size.
        contents[path] = output.read(int(size))
        output.readline()
    return contents


def has_edits_since(folder: Path, commit: str, pathspecs: Sequence[str]) -> bool:
    """Tells whether any of these files of a commit has been changed or deleted in the working tree."""
    words = ["diff", "--name-only", "--no-renames", "--diff-filter=a", commit, "--", *pathspecs]
    return bool(_run_git(folder, words))


def _run_git(folder: Path, words: Sequence[str], stdin: bytes = b"") -> bytes:
    result = subprocess.run(["git", *words], cwd=folder, capture_output=True, input=stdin)
    if result.returncode:
        raise McpverError(f"git cannot read the history of {folder}", result.stderr.decode(errors="replace"))
    return result.stdout
