"""Bounded reads and atomic writes."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mcpver.model.errors import McpverError
from mcpver.model.json_value import MAX_BYTES, TOO_LARGE

# These may lead to an ordinary file, which a shell has opened and others write to.
_OPEN_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/")


def read_bounded(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise McpverError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise McpverError(f"cannot use {path}: it holds {TOO_LARGE}")
    return data


def write_atomically(path: Path, data: bytes) -> None:
    """Whatever happens, the file holds either all of `data` or what it held before."""
    if len(data) > MAX_BYTES:
        raise McpverError(f"cannot write {path}: it would hold {TOO_LARGE}, and could not be read back")
    try:
        if (path.exists() and not path.is_file()) or str(path).startswith(_OPEN_STREAMS):
            # A device or a pipe must be written to, not replaced.
            with path.open("ab") as stream:
                stream.write(data)
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{os.urandom(6).hex()}.mcpver.tmp")
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise McpverError(f"cannot write {path}: {error.strerror}") from None


def write_together(changes: Mapping[Path, bytes | None]) -> None:
    """Writes, or for None deletes, all of the files. If that is cut short, each is put back as it was."""
    originals = {path: read_bounded(path) if path.is_file() else None for path in changes}
    new_folders = {folder for path in changes for folder in path.parents if not folder.exists()}
    touched = []
    try:
        for path, data in changes.items():
            touched.append(path)
            _put(path, data)
    except BaseException:
        for path in touched:
            with suppress(McpverError):
                _put(path, originals[path])
        for folder in sorted(new_folders, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        raise


def _put(path: Path, data: bytes | None) -> None:
    if data is not None:
        write_atomically(path, data)
        return
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise McpverError(f"cannot delete {path}: {error.strerror}") from None


def nearest(name: str) -> Path | None:
    """The file of this name here, or in the closest folder above, by a path that starts here."""
    depths = range(len(Path.cwd().parents) + 1)
    return next((path for depth in depths if (path := Path(*[".."] * depth, name)).is_file()), None)
