"""A child process, with its descendants, that is sure to end."""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcpver.support.errors import McpverError
from mcpver.transport.process_group import ProcessGroup

GRACE_SECONDS = 1.0
_KEPT_STDERR_BYTES = 16_384
# As much as a pipe holds. With Python's default, a large message takes many more system calls.
_PIPE_BUFFER_BYTES = 65_536


class ChildProcess:
    """A running command. It and its descendants end even if mcpver is killed outright."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        folder: Path | None = None,
        *,
        inherit_stderr: bool = False,
    ) -> None:
        program = _find_program(command[0], environment, folder)
        try:
            self._process = subprocess.Popen(
                [program, *command[1:]],
                bufsize=_PIPE_BUFFER_BYTES,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if inherit_stderr else subprocess.PIPE,
                env=environment,
                cwd=folder,
                start_new_session=True,
            )
        except OSError as error:
            raise McpverError(
                f"cannot run {command[0]}: {error.strerror}; check the command and PATH"
            ) from None
        self._group = ProcessGroup(self._process.pid)
        assert self._process.stdin
        assert self._process.stdout
        self.stdin, self.stdout = self._process.stdin, self._process.stdout
        self.exited = threading.Event()
        self._stderr = b""
        self._ended = False
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()
        threading.Thread(target=self._wait, daemon=True).start()

    @property
    def exit_code(self) -> int | None:
        """The exit code, or None while it runs."""
        return self._process.returncode

    def describe_end(self) -> str:
        """Says what became of a server whose output has ended."""
        code = self.exit_code
        if code is None:
            return "the server closed its stdout"
        if code < 0:
            return f"the server was killed by signal {-code}"
        return f"the server exited with code {code}"

    def log(self) -> str:
        """Gives the end of what it wrote to stderr."""
        if self.exited.is_set():
            self._stderr_reader.join(0.2)
        kept = self._stderr
        if len(kept) == _KEPT_STDERR_BYTES:
            # The cut may have split a secret, which would then escape redaction.
            kept = kept[1024:]
        return kept.decode(errors="replace")

    def note_descendants(self) -> None:
        """Records what it has started, so that `end` finds those processes after it has exited."""
        if not self.exited.is_set():
            self._group.note_descendants()

    def end(self, *, gently: bool) -> None:
        """Ends it and its descendants: waits if `gently`, then terminates, then kills."""
        if self._ended:
            return
        try:
            if not (gently and self.exited.wait(GRACE_SECONDS)):
                self._group.stop(force=False)
                self.exited.wait(GRACE_SECONDS)
        finally:
            self._group.stop(force=True)
            self._ended = True
            self._group.release()
        self.exited.wait(GRACE_SECONDS)

    def _wait(self) -> None:
        self._process.wait()
        self.exited.set()

    def _read_stderr(self) -> None:
        if not self._process.stderr:
            return
        with self._process.stderr as stream:
            while chunk := os.read(stream.fileno(), _PIPE_BUFFER_BYTES):
                self._stderr = (self._stderr + chunk)[-_KEPT_STDERR_BYTES:]


def _find_program(program: str, environment: Mapping[str, str], folder: Path | None) -> str:
    """Gives the name to start a program by.

    Windows finds `npx.cmd` only by its full name, and reads a relative path from our folder, not the child's.
    """
    if sys.platform == "win32":
        import shutil

        if os.path.dirname(program):
            program = os.path.abspath(os.path.join(folder or "", program))
        for suffix in [*os.environ.get("PATHEXT", "").split(";"), ""]:
            if found := shutil.which(program + suffix, path=environment.get("PATH")):
                return found
    return program
