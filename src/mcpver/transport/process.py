"""A child process, with its descendants, that is sure to end."""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from mcpver.support.errors import McpverError
from mcpver.transport.process_group import ProcessGroup

_GRACE_SECONDS = 1.0
_KEPT_STDERR_BYTES = 16_384


class ChildProcess:
    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        folder: Path | None = None,
        *,
        is_lasting: bool = False,
    ) -> None:
        """It ends even if we are killed outright. One that `is_lasting` writes to our stderr."""
        program = command[0]
        if sys.platform == "win32":
            import shutil

            # Windows finds `npx.cmd` only by its full name, and a relative path from our folder, not the child's.
            if os.path.dirname(program):
                program = os.path.abspath(os.path.join(folder or "", program))
            names = [program + suffix for suffix in os.environ.get("PATHEXT", "").split(";")] + [program]
            program = next(
                filter(None, (shutil.which(n, path=environment.get("PATH")) for n in names)), program
            )
        try:
            self._process = subprocess.Popen(
                [program, *command[1:]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if is_lasting else subprocess.PIPE,
                env=environment,
                cwd=folder,
                start_new_session=True,
            )
        except OSError as error:
            raise McpverError(
                f"cannot run {command[0]}: {error.strerror}; check the command and PATH"
            ) from None
        self._family = ProcessGroup(self._process.pid)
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
        return self._process.returncode

    @property
    def fate(self) -> str:
        """For a child whose stdout has ended."""
        code = self.exit_code
        if code is None:
            return "the server closed its stdout"
        return f"the server {f'was killed by signal {-code}' if code < 0 else f'exited with code {code}'}"

    def log(self) -> str:
        if self.exited.is_set():
            self._stderr_reader.join(0.2)
        kept = self._stderr
        if len(kept) == _KEPT_STDERR_BYTES:
            # The cut may have split a secret, which would then escape redaction.
            kept = kept[1024:]
        return kept.decode(errors="replace")

    def note_descendants(self) -> None:
        if not self.exited.is_set():
            self._family.note_descendants()

    def end(self, *, gently: bool) -> None:
        """Wait, terminate, kill."""
        if self._ended:
            return
        try:
            if not (gently and self.exited.wait(_GRACE_SECONDS)):
                self._family.stop(force=False)
                self.exited.wait(_GRACE_SECONDS)
        finally:
            self._family.stop(force=True)
            self._ended = True
            self._family.release()
        self.exited.wait(_GRACE_SECONDS)

    def _wait(self) -> None:
        self._process.wait()
        self.exited.set()

    def _read_stderr(self) -> None:
        if not self._process.stderr:
            return
        with self._process.stderr as stream:
            while chunk := os.read(stream.fileno(), 65_536):
                self._stderr = (self._stderr + chunk)[-_KEPT_STDERR_BYTES:]
