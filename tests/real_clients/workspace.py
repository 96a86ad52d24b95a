"""A scratch project, home folder and /etc, and a namespace in which a program sees those and no network."""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
CLIENT_PROGRAMS = HERE.parents[1] / ".envs/clients/node_modules/.bin"
# Each run has a loopback interface of its own, so the port is always free.
MODEL_PORT = 8900
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"

_USER_ID = 1000
_TIMEOUT_SECONDS = 600
# With a namespace for process ids too, nothing that a client starts outlives it.
_UNSHARE = (
    "unshare",
    "--map-root-user",
    "--net",
    "--mount",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
)
_SYSTEM_FILES = ("ld.so.cache", "os-release", "ssl/certs/ca-certificates.crt")


class Workspace:
    """A file's name is relative to the project, unless it starts with `~/` or `/etc/`."""

    def __init__(self, folder):
        self.folder = folder
        self.project, self.home, self.etc = folder / "project", folder / "home", folder / "etc"
        for part in (self.project, self.home, folder / "tmp"):
            part.mkdir(parents=True)
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": f"{CLIENT_PROGRAMS}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
        }
        self._fill_etc()
        subprocess.run(
            ["git", "init", "--quiet", "--template="], cwd=self.project, capture_output=True, check=True
        )
        self._tools_file, self._call_log = folder / "tools.json", folder / "calls.jsonl"
        # The words that start the logging server. `serve` sets its tools.
        script = str(HERE / "logging_server.py")
        self.server_command = [sys.executable, "-S", script, str(self._tools_file), str(self._call_log)]

    def path(self, name):
        if name.startswith("~/"):
            return self.home / name.removeprefix("~/")
        if name.startswith("/etc/"):
            return self.etc / name.removeprefix("/etc/")
        return self.project / name

    def write(self, name, content):
        """Write text as it is, and anything else as JSON."""
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")
        return path

    def serve(self, tools):
        """Set the definitions that the logging server lists from its next start."""
        self._tools_file.write_text(json.dumps(tools))

    def take_server_calls(self):
        """Give the `params` of each call that reached the logging server, and empty its log."""
        if not self._call_log.exists():
            return []
        calls = [json.loads(line) for line in self._call_log.read_text().splitlines()]
        self._call_log.unlink()
        return calls

    def run(self, command, environment=None, model=None):
        """Run a command in the project, in a new namespace. A mock model answers at MODEL_URL meanwhile."""
        ours, theirs = socket.socketpair()
        setup = [HERE / "enter_namespace.py", theirs.fileno(), self.etc, MODEL_PORT, _USER_ID]
        with ours, theirs:
            process = subprocess.Popen(
                [*_UNSHARE, sys.executable, "-S", *map(str, setup), *map(str, command)],
                cwd=self.project,
                env=self.environment | (environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                pass_fds=[theirs.fileno()],
            )
            theirs.close()
            _, descriptors, _, _ = socket.recv_fds(ours, 64, 1)
        if not descriptors:
            return _wait_for(process, command)
        with (
            socket.socket(fileno=descriptors[0]) as listener,
            model.serve(listener) if model else nullcontext(),
        ):
            return _wait_for(process, command)

    def _fill_etc(self):
        self.write("/etc/passwd", f"user:x:{_USER_ID}:{_USER_ID}::{self.home}:/bin/sh\n")
        self.write("/etc/group", f"user:x:{_USER_ID}:\n")
        self.write("/etc/hosts", "127.0.0.1 localhost\n")
        for name in _SYSTEM_FILES:
            if Path("/etc", name).exists():
                (self.etc / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(Path("/etc", name), self.etc / name)


def _wait_for(process, command):
    with process:
        try:
            stdout, stderr = process.communicate(timeout=_TIMEOUT_SECONDS)
        finally:
            process.kill()
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


@cache
def explain_missing_namespaces():
    """Say why this machine cannot make the namespaces. The answer is empty if it can."""
    if sys.platform != "linux" or not shutil.which("unshare"):
        return "the real clients run only in Linux namespaces, made by unshare"
    with tempfile.TemporaryDirectory() as folder:
        command = [*_UNSHARE, "mount", "--bind", folder, "/etc"]
        result = subprocess.run(command, capture_output=True, text=True)
    return f"namespaces are not allowed here ({result.stderr.strip()})" if result.returncode else ""
