"""Bounded reads and atomic writes."""

import os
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
