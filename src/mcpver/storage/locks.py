"""Lets one command at a time read, change and write back the files of a folder."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from mcpver.support.errors import McpverError


@contextmanager
def lock_folders_of(*files: Path) -> Iterator[None]:
    """Waits until no other mcpver is changing these files, and keeps the others waiting.

    Read the files again inside the block, and do nothing slow there: an editor takes no lock.
    The operating system releases the lock when its process dies.
    """
    with ExitStack() as held:
        # Everyone locks in the same order, so that two commands cannot wait for each other.
        for folder in sorted({Path(os.path.realpath(file)).parent for file in files}):
            try:
                held.enter_context(_lock_folder(folder))
            except OSError as error:
                raise McpverError(f"cannot lock {folder}: {error.strerror}") from None
        yield


@contextmanager
def _lock_folder(folder: Path) -> Iterator[None]:
    import filelock

    if sys.platform == "win32":
        with filelock.FileLock(folder / ".mcpver-lock"):
            yield
    else:
        # Locking the folder itself leaves no file in a repository, or among a client's settings.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            filelock.lock_descriptor(descriptor)
            yield
        finally:
            os.close(descriptor)
