"""A user with the locked server `shop`, whose tools a test can change, in a scratch project and home."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

from helpers.desk import FIND, REFUND, Desk
from helpers.guarding import lock_server, write_lock
from helpers.running import MCPVER, QUIET, SERVERS, cli, write

from mcpver.lock.lock_file import read_lock

# Runs the scripted server with the script in a file, so that its entry need not change.
_LAUNCHER = f"""\
import runpy, sys
sys.argv[1] = open(sys.argv[1]).read()
runpy.run_path({str(SERVERS / "scripted.py")!r}, run_name="__main__")
"""
SCRIPTED_INFO = {"name": "scripted", "version": "1"}


class Reviewer(Desk):
    def __init__(self, folder, tools=(FIND, REFUND), *, is_wrapped=True):
        super().__init__(folder)
        self.env |= {"XDG_STATE_HOME": "", "MCPVER_TRACEBACK": "1"}
        (folder / "server.py").write_text(_LAUNCHER)
        self.launch = [sys.executable, str(folder / "server.py"), str(folder / "script.json")]
        self.guard = ["mcpver", "guard", "--lock", "mcpver.lock", "--server", "shop", "--", *self.launch]
        self.configure(".mcp.json", shop=self.guard if is_wrapped else self.launch)
        self.lock = write_lock(self.path("mcpver.lock"), lock_server(tools, server_info=SCRIPTED_INFO))
        self.offer(*tools)

    def configure(self, name, **commands):
        servers = {key: {"command": words[0], "args": words[1:]} for key, words in commands.items()}
        self.write(name, {"mcpServers": servers})

    def offer(self, *tools):
        write(self.folder / "script.json", {"tools": tools})

    @property
    def approvals(self):
        return read_lock(self.lock).servers["shop"].tools

    def mcpver(self, *words):
        return cli(*words, cwd=self.project, env=self.env)

    def status(self, *words):
        return json.loads(self.mcpver("status", "--format", "json", *words).stdout)

    def fingerprints(self):
        """Looks at the server, and gives the fingerprint of each change by name."""
        changes = self.status("--connect")["servers"][0]["changes"]
        return {change["name"]: change["fingerprint"] for change in changes}

    def accept(self, *words):
        result = self.mcpver("accept", *words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def start(self, *words, **streams):
        environment = {**os.environ, **QUIET, **self.env}
        return subprocess.Popen([*MCPVER, *words], cwd=self.project, env=environment, **streams)

    def on_terminal(self, *words):
        return run_on_terminal(words, self.project, self.env)


@contextmanager
def run_on_terminal(words, folder, env):
    import pty

    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    # A dumb terminal gets no progress line, which would come and go with the load of the machine.
    environment = {**os.environ, **QUIET, "TERM": "dumb", **env}
    with subprocess.Popen([*MCPVER, *words], cwd=folder, env=environment, **streams) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)


class Terminal:
    def __init__(self, descriptor, process):
        self._descriptor, self._process = descriptor, process

    def read_until(self, ending):
        """Gives what was printed up to a question, or up to the end if `ending` is None."""
        import select

        output = b""
        while ending is None or not output.rstrip().endswith(ending.encode()):
            assert select.select([self._descriptor], [], [], 60)[0], output
            try:
                chunk = os.read(self._descriptor, 65536)
            except OSError:
                chunk = b""
            if not chunk:
                assert ending is None, output
                break
            output += chunk
        return output.decode()

    def answer(self, ending, reply):
        shown = self.read_until(ending)
        self.type(f"{reply}\n")
        return shown

    def type(self, keys):
        os.write(self._descriptor, keys.encode())

    def interrupt(self):
        """Presses Ctrl-C until the program reacts.

        Python does not see a signal that arrives just as it starts to read, until that read is interrupted.
        """
        import select

        for _ in range(12):
            self._process.send_signal(signal.SIGINT)
            if select.select([self._descriptor], [], [], 5)[0]:
                return
        raise AssertionError("Ctrl-C had no effect")

    def finish(self):
        return self.read_until(None), self._process.wait(60)
