"""Bounded reads and atomic writes."""

import os
import sys
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE

# These may lead to an ordinary file, which a shell has opened and others write to.
_OPEN_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/")
_DRAFT_SUFFIX = ".mcpver.tmp"


def read_bounded(path: Path) -> bytes:
    """Reads a whole file. Raises McpverError if it cannot be read, or is over the size limit."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise McpverError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise McpverError(f"cannot use {path}: it holds {TOO_LARGE}")
    return data


def write_atomically(path: Path, data: bytes) -> None:
    """Writes a file so that, whatever happens, it holds either all of `data` or what it held before.

    A file that exists keeps its owner, group and permissions.
    """
    with _explaining_failure(path):
        if (path.exists() and not path.is_file()) or str(path).startswith(_OPEN_STREAMS):
            # A device or a pipe must be written to, not replaced.
            with path.open("ab") as stream:
                stream.write(data)
            return
        target = Path(os.path.realpath(path))
        with _draft_of(target, data) as draft:
            draft.replace(target)


def create_exclusively(path: Path, data: bytes) -> None:
    """Creates the whole file, or nothing. It fails if the file exists, even if it appeared a moment ago."""
    with _explaining_failure(path), _draft_of(path, data) as draft:
        try:
            os.link(draft, path)
        except OSError:
            if os.path.lexists(path):
                raise McpverError(f"{path} exists already, and is never overwritten") from None
            # This file system has no hard links.
            draft.replace(path)


@contextmanager
def _explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise McpverError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def _draft_of(target: Path, data: bytes) -> Iterator[Path]:
    """Writes a temporary file beside the target, which nobody can read who cannot read the target."""
    if len(data) > MAX_BYTES:
        raise McpverError(f"cannot write {target}: it would hold {TOO_LARGE}, and could not be read back")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{_name_drafts_of(target)}-{os.urandom(6).hex()}{_DRAFT_SUFFIX}")
    is_rewrite = target.exists()
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if is_rewrite else 0o666)) as file:
            if is_rewrite:
                _copy_access(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _name_drafts_of(target: Path) -> str:
    """Gives the start of each draft's name. The target's own name may be too long to add to."""
    return f".{zlib.crc32(os.fsencode(target.name)):08x}"


def discard_drafts(paths: Iterable[Path]) -> None:
    """Deletes the drafts of these files that a killed command left. Call it under their lock.

    The draft of a client's file has its secrets, under a name that git does not ignore.
    """
    targets = [Path(os.path.realpath(path)) for path in paths]
    starts = {(target.parent, _name_drafts_of(target)) for target in targets}
    for folder in {target.parent for target in targets}:
        with suppress(OSError):
            for draft in folder.glob(f".*{_DRAFT_SUFFIX}"):
                if (folder, draft.name.partition("-")[0]) in starts:
                    draft.unlink()


def _copy_access(original: Path, draft: Path) -> None:
    import shutil

    wanted, given = original.stat(), draft.stat()
    if sys.platform != "win32" and (wanted.st_uid, wanted.st_gid) != (given.st_uid, given.st_gid):
        try:
            os.chown(draft, wanted.st_uid, wanted.st_gid)
        except PermissionError:
            raise McpverError(
                f"cannot write {original} without changing its owner or group; run mcpver as its owner"
            ) from None
    # This copies access control lists too. The old modification time must not come along.
    shutil.copystat(original, draft)
    os.utime(draft)


def write_together(changes: Mapping[Path, bytes | None], *, new: Container[Path] = ()) -> None:
    """Writes, or for None deletes, all of the files. If that is cut short, each is put back as it was.

    Call it under their lock. A killed command puts nothing back, so list the changes in an order in which it
    is safe to stop after any of them. The paths in `new` must not exist yet.
    """
    discard_drafts(changes)
    originals = {path: read_bounded(path) if path.is_file() else None for path in changes}
    new_folders = {folder for path in changes for folder in path.parents if not folder.exists()}
    touched = []
    try:
        for path, data in changes.items():
            touched.append(path)
            _put(path, data, is_new=path in new)
    except BaseException:
        for path in touched:
            with suppress(McpverError):
                is_someone_elses = path in new and read_bounded(path) != changes[path]
                if not is_someone_elses:
                    _put(path, originals[path])
        for folder in sorted(new_folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        raise


def _put(path: Path, data: bytes | None, *, is_new: bool = False) -> None:
    if data is not None:
        write = create_exclusively if is_new else write_atomically
        write(path, data)
        return
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise McpverError(f"cannot delete {path}: {error.strerror}") from None


def find_nearest_file(name: str) -> Path | None:
    """Finds the file of this name in the working folder or the closest one above, as a relative path."""
    for depth in range(len(Path.cwd().parents) + 1):
        path = Path("../" * depth, name)
        if path.is_file():
            return path
    return None
