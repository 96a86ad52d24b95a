"""A child process, with its descendants, that is sure to end."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mcpver.model.errors import McpverError

_GRACE_SECONDS = 1.0
_KEPT_STDERR_BYTES = 16_384


class Child:
    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        folder: Path | None = None,
        *,
        is_lasting: bool = False,
    ) -> None:
        """One that `is_lasting` writes to our stderr, and ends even if we are killed outright."""
        program = command[0]
        if sys.platform == "win32":
            import shutil

            # Only a full path finds `npx.cmd`.
            program = shutil.which(program, path=environment.get("PATH")) or program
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
        assert self._process.stdin
        assert self._process.stdout
        self.stdin, self.stdout = self._process.stdin, self._process.stdout
        self.exited = threading.Event()
        self._stderr = b""
        self._ended = False
        self._groups = {self._process.pid}
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()
        self._guard = _guard(self._process.pid) if is_lasting and os.name == "posix" else None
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
        """One that left the process group can be found only while its parent lives, and only on Linux."""
        waiting = [] if self.exited.is_set() else [self._process.pid]
        while waiting:
            pid = waiting.pop()
            with suppress(OSError):
                for thread in os.listdir(f"/proc/{pid}/task"):
                    with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as listed:
                        waiting += map(int, listed.read().split())
                self._groups.add(os.getpgid(pid))

    def end(self, *, gently: bool) -> None:
        """Wait, terminate, kill. Signals go to the whole group: a launcher's exit says nothing of its children."""
        if self._ended:
            return
        try:
            if not (gently and self.exited.wait(_GRACE_SECONDS)):
                self._signal(force=False)
                self.exited.wait(_GRACE_SECONDS)
        finally:
            self._signal(force=True)
            self._ended = True
            if self._guard:
                self._guard.kill()
                self._guard.communicate()
        self.exited.wait(_GRACE_SECONDS)

    def _signal(self, *, force: bool) -> None:
        for group in self._groups:
            with suppress(OSError):
                if sys.platform == "win32":
                    subprocess.run(["taskkill", "/T", "/F", "/PID", str(group)], capture_output=True)
                else:
                    os.killpg(group, signal.SIGKILL if force else signal.SIGTERM)

    def _wait(self) -> None:
        self._process.wait()
        self.exited.set()

    def _read_stderr(self) -> None:
        if not self._process.stderr:
            return
        with self._process.stderr as stream:
            while chunk := os.read(stream.fileno(), 65_536):
                self._stderr = (self._stderr + chunk)[-_KEPT_STDERR_BYTES:]


def _guard(group: int) -> "subprocess.Popen[bytes] | None":
    """A shell that waits on a pipe from us. The kernel closes that pipe however we die."""
    script = f"read _; kill -s TERM -- -{group} && sleep 1 && kill -s KILL -- -{group}"
    with suppress(OSError):
        return subprocess.Popen(
            ["/bin/sh", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    return None
