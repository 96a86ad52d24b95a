"""Calls and their results as JSON Lines. A thread redacts and writes them, so that no call waits or fails."""

import os
import stat
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from mcpver.support.json_value import MAX_BYTES, JsonObject, encode_json, parse_json_exactly
from mcpver.support.secrets.redaction import Redactor

FORMAT = 1
KEPT_FILES = 5
_MAX_WAITING_BYTES = 2 * MAX_BYTES
_UNTRUSTED_FIELDS = ("client", "name", "arguments", "forwarded", "result", "error")


class Recorder:
    """Appends calls to a file that only its owner can read, and rotates the file at `max_bytes`."""

    def __init__(
        self, path: Path, max_bytes: int, secrets: Iterable[str], warn: Callable[[str], None]
    ) -> None:
        self._path, self._max_bytes = Path(os.path.realpath(path)), max_bytes
        self._secrets, self._warn = tuple(secrets), warn
        self._waiting: SimpleQueue[tuple[bytes, tuple[str, ...]] | None] = SimpleQueue()
        self._waiting_bytes = self._lost = 0
        self._lock = threading.Lock()
        self._writer: threading.Thread | None = None
        # Opening the file now reports a wrong path at the start.
        try:
            self._append(b"")
        except OSError as error:
            warn(f"cannot record to {self._path}: {error.strerror}; calls are still served")

    def add(self, record: JsonObject, credentials: tuple[str, ...]) -> None:
        """Queues one call for writing. The caller's `credentials` are redacted from it."""
        data = encode_json({"format": FORMAT, **record}, sort=False)
        with self._lock:
            if self._waiting_bytes and self._waiting_bytes + len(data) > _MAX_WAITING_BYTES:
                self._note_lost_call("calls come faster than they can be written")
                return
            self._waiting_bytes += len(data)
            if not (self._writer and self._writer.is_alive()):
                self._writer = threading.Thread(target=self._keep_writing, daemon=True)
                self._writer.start()
            self._waiting.put((data, credentials))

    def close(self) -> None:
        """Write every call that is waiting, however long that takes, and tell of any that were lost."""
        if self._writer and self._writer.is_alive():
            self._waiting.put(None)
            self._writer.join()
        if lost := self._lost + self._waiting.qsize():
            self._warn(f"{lost:,} calls are missing from {self._path}")
        self._lost = 0

    def _keep_writing(self) -> None:
        while item := self._waiting.get():
            data, credentials = item
            try:
                self._append(_encode_redacted(parse_json_exactly(data), (*self._secrets, *credentials)))
            except (OSError, ValueError, RecursionError) as error:
                self._note_lost_call(getattr(error, "strerror", None) or "a call is nested too deep")
            with self._lock:
                self._waiting_bytes -= len(data)

    def _note_lost_call(self, cause: str) -> None:
        self._lost += 1
        if self._lost == 1:
            self._warn(f"cannot record to {self._path}: {cause}; calls are still served")

    def _append(self, line: bytes) -> None:
        """Appends a line. The file is opened each time, because another process may share and rotate it."""
        # Windows refuses to rename a file that another process has open. The next call tries again.
        with suppress(FileNotFoundError, PermissionError):
            size = self._path.stat().st_size
            if size and line and size + len(line) > self._max_bytes:
                self._rotate()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with open(self._path, "a+b", buffering=0, opener=_open_private) as file:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_mode & 0o077:
                self._path.chmod(0o600)
            # A full disk, or a kill, may have cut the last line short.
            if status.st_size and line:
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    line = b"\n" + line
            while line:
                line = line[file.write(line) :]

    def _rotate(self) -> None:
        names = [
            self._path,
            *(self._path.with_name(f"{self._path.name}.{n}") for n in range(1, KEPT_FILES + 1)),
        ]
        free = next((n for n, name in enumerate(names) if not name.exists()), KEPT_FILES)
        # The current file moves first. If it cannot be moved, no older file has been pushed out yet.
        names[0] = self._path.replace(self._path.with_name(f"{self._path.name}.{os.getpid()}.moving"))
        for number in range(free, 0, -1):
            names[number - 1].replace(names[number])


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _encode_redacted(record: JsonObject, secrets: Iterable[str]) -> bytes:
    redactor = Redactor(secrets)
    redactor.learn([record.get(key) for key in _UNTRUSTED_FIELDS])
    record |= {key: redactor.redacted(record[key], f"/{key}") for key in _UNTRUSTED_FIELDS if key in record}
    if redactor.places:
        record["redacted"] = redactor.places
    return encode_json(record, sort=False) + b"\n"
