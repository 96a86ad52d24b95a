"""Follows one server's approvals in a lock that others may change at any time."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from mcpver.lock.lock_file import LockedServer, read_lock
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import show_value

_UNREADABLE = "is damaged, cannot be read, or needs a newer mcpver"


class LockState(Struct, frozen=True, kw_only=True):
    """What the lock says of the server. The watcher makes a new one only when that changes."""

    # How many changes came before it.
    generation: int
    # The key under which the server is locked, which need not be the client's.
    key: str
    # None if the lock is missing, damaged or lacks the server.
    server: LockedServer | None = None
    # Then this says why, in a clause that is fit for a model: it quotes nothing from the file.
    problem: str = ""


class LockWatcher:
    """Reads the lock again whenever the file has changed. Any thread may ask it."""

    def __init__(self, path: Path, key: str, warn: Callable[[str], None]) -> None:
        self.path, self._key, self._warn = path, key, warn
        self._mutex = threading.Lock()
        self._stamp = self._read_stamp()
        self._state = self._read_state(generation=0)

    def read(self) -> LockState:
        """Gives the present state. It costs one `stat` while the file stays the same."""
        with self._mutex:
            stamp = self._read_stamp()
            if stamp != self._stamp:
                self._stamp, old = stamp, self._state
                new = self._read_state(old.generation + 1)
                if (new.key, new.server, new.problem) != (old.key, old.server, old.problem):
                    self._state = new
            return self._state

    def _read_stamp(self) -> tuple[int, ...] | None:
        try:
            status = os.stat(self.path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _read_state(self, generation: int) -> LockState:
        try:
            lock = read_lock(self.path)
        except (McpverError, OSError) as error:
            fault = _UNREADABLE if os.path.exists(self.path) else "is missing"
            problem, detail = f"the lock {self.path} {fault}", str(error)
        else:
            if key := lock.find_key(self._key):
                return LockState(generation=generation, key=key, server=lock.servers[key])
            problem = f"the lock {self.path} has no server {show_value(self._key)}"
            detail = f"{problem}; approve it with mcpver lock"
        self._warn(f"nothing of the server is exposed: {detail}")
        return LockState(generation=generation, key=self._key, problem=problem)
