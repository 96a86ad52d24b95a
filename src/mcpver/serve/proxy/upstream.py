"""The server behind a stdio proxy, and the one kind of it that is a child process."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from mcpver.protocol.json_rpc import Frame, RequestId, UnreadableMessage, read_lines
from mcpver.transport.process import ChildProcess

_LAST_WORDS_SECONDS = 0.5
_GRACE_SECONDS = 1


class UpstreamListener(Protocol):
    """Each of these may block, for as long as the client does not read."""

    def on_message(self, data: bytes | UnreadableMessage) -> None: ...

    def on_failure(self, key: RequestId, cause: str) -> None:
        """This request will get no reply, unless it has had one."""

    def on_loss(self, cause: str) -> None: ...


class Upstream(Protocol):
    max_in_flight: int

    def start(self, listener: UpstreamListener) -> None: ...

    def send(self, data: bytes, frames: list[Frame]) -> None:
        """At most once. It blocks while the server does not read."""

    def hang_up(self) -> None: ...

    def close(self, *, gently: bool) -> str | None:
        """Gives the cause, if the server failed of itself."""


class ChildUpstream:
    max_in_flight = 100_000

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], folder: Path | None) -> None:
        self._child = ChildProcess(command, environment, folder, is_lasting=True)
        self._writing = threading.Lock()

    def start(self, listener: UpstreamListener) -> None:
        threading.Thread(target=self._read, args=(listener,), daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

    def send(self, data: bytes, frames: list[Frame]) -> None:
        # The reader tells of a server that is gone.
        with self._writing, suppress(OSError, ValueError):
            self._child.stdin.write(data if data.endswith(b"\n") else data + b"\n")
            self._child.stdin.flush()

    def hang_up(self) -> None:
        self._child.note_descendants()
        with self._writing, suppress(OSError):
            self._child.stdin.close()

    def close(self, *, gently: bool) -> str | None:
        self._child.note_descendants()
        try:
            self._child.exited.wait(_GRACE_SECONDS * gently)
            return self._child.fate if self._child.exit_code else None
        finally:
            self._child.end(gently=False)

    def _read(self, listener: UpstreamListener) -> None:
        try:
            for line in read_lines(self._child.stdout):
                listener.on_message(line)
        finally:
            self._child.exited.wait(_LAST_WORDS_SECONDS)
            listener.on_loss(self._child.fate)

    def _watch(self) -> None:
        """A server can die while something that it started keeps its stdout open."""
        self._child.exited.wait()
        if self._child.exit_code:
            self._child.end(gently=False)
