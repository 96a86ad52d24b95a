"""The progress line, on a real pseudo-terminal. Each server waits for the test, so that nothing is timed."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from helpers.build import tool
from helpers.running import MCPVER, SERVERS

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")

COLUMNS = 60
# It starts to answer once there is a file `go`.
WAITING_SERVER = f"""
import os, runpy, sys, time
while not os.path.exists("go"):
    time.sleep(0.02)
sys.argv[1:] = [{json.dumps({"tools": [tool("find")]})!r}]
sys.path.insert(0, {str(SERVERS)!r})
runpy.run_path({str(SERVERS / "scripted.py")!r}, run_name="__main__")
"""
# The start of a script that stands in for a command.
PROLOGUE = """
import os, sys, threading, time
from mcpver.cli.output import ask_on_stderr, say, showing_progress
from mcpver.cli.review_dialogue import _read_line
from mcpver.support.progress import track, working_on
def wait_for_go():
    while not os.path.exists("go"):
        time.sleep(0.02)
"""
SERVER = [sys.executable, "server.py"]


class Screen:
    """Reads a pseudo-terminal, and knows what a person would see on it."""

    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.output = descriptor, process, b""

    def read_until(self, text=None):
        """Reads up to a text, or to the end."""
        import select

        while text is None or text.encode() not in self.output:
            assert select.select([self.descriptor], [], [], 60)[0], self.output
            try:
                chunk = os.read(self.descriptor, 65536)
            except OSError:
                chunk = b""
            if not chunk:
                assert text is None, self.output
                return
            self.output += chunk

    def finish(self, folder):
        (folder / "go").touch()
        self.read_until()
        return self.process.wait(60)

    @property
    def lines(self):
        """What stays on the screen, where text after a carriage return overwrites the start of its line."""
        lines = []
        for written in self.output.decode().split("\n"):
            line = ""
            for part in written.split("\r"):
                line = part + line[len(part) :]
            lines.append(line.rstrip())
        return lines


@contextmanager
def on_terminal(command, folder, term="xterm", **streams):
    import pty
    import termios

    (folder / "server.py").write_text(WAITING_SERVER)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, COLUMNS))
    kept = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    environment = kept | {"TERM": term, "NO_COLOR": "1", "HOME": str(folder / "home"), "PYTHONUTF8": "1"}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs} | streams
    with subprocess.Popen(command, cwd=folder, env=environment, **streams) as process:
        os.close(theirs)
        try:
            yield Screen(ours, process)
        finally:
            process.kill()
            os.close(ours)


def run_script(script, folder, **options):
    return on_terminal([sys.executable, "-c", PROLOGUE + script], folder, **options)


def test_a_slow_server_is_named_on_stderr_and_the_line_is_erased(tmp_path):
    with on_terminal([*MCPVER, "snapshot", "--", *SERVER], tmp_path, stdout=subprocess.PIPE) as screen:
        screen.read_until("Starting ")
        assert screen.finish(tmp_path) == 0
        assert json.loads(screen.process.stdout.read())["tools"][0]["name"] == "find"
    assert screen.lines == [""]


def test_the_servers_that_are_waited_for_are_named_as_text_and_fit_the_line(tmp_path):
    key = "shop\x1b[2J" + "店" * COLUMNS
    entry = {"command": SERVER[0], "args": SERVER[1:]}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {key: entry}}))
    with on_terminal([*MCPVER, "lock"], tmp_path, stdout=subprocess.DEVNULL) as screen:
        screen.read_until("[y/N]")
        os.write(screen.descriptor, b"y\n")
        screen.read_until("[0/1] Waiting for shop\\x1b[2J店")
        screen.finish(tmp_path)
    drawn = [part for part in screen.output.decode().split("\r") if "Waiting for" in part]
    assert all(len(part) + part.count("店") < COLUMNS for part in drawn)
    assert b"\x1b" not in screen.output
    assert "Waiting" not in "".join(screen.lines)


def test_an_interrupted_command_erases_the_line(tmp_path):
    with on_terminal([*MCPVER, "snapshot", "--", *SERVER], tmp_path) as screen:
        screen.read_until("Starting ")
        screen.process.terminate()
        screen.read_until()
    assert screen.lines == [""]


@pytest.mark.parametrize("write", ["say('Done')", "print('Done', file=sys.stderr)"])
def test_other_output_takes_the_place_of_the_line(tmp_path, write):
    script = f"""
with showing_progress():
    for item in track("ab", "Counting things"):
        if item == "b":
            with working_on("A part of it"):
                wait_for_go()
                {write}
"""
    with run_script(script, tmp_path) as screen:
        screen.read_until("[1/2] Counting things")
        assert screen.finish(tmp_path) == 0
    assert screen.lines == ["Done", ""]


@pytest.mark.parametrize(
    "ask",
    ["ask_on_stderr('Go on?')", "_read_line('Go on?')"],
)
def test_nothing_is_drawn_while_a_question_waits(tmp_path, ask):
    script = f"""
def wait_too_long():
    time.sleep(1.2)
    os.write(1, b"!")
with showing_progress(), working_on("Busy"):
    wait_for_go()
    threading.Thread(target=wait_too_long).start()
    {ask}
"""
    with run_script(script, tmp_path) as screen:
        screen.read_until("Busy")
        (tmp_path / "go").touch()
        screen.read_until("Go on?")
        screen.read_until("!")
        assert b"Busy" not in screen.output.partition(b"Go on?")[2]


@pytest.mark.parametrize("where", [{"term": "dumb"}, {"stderr": subprocess.PIPE}], ids=["dumb", "piped"])
def test_nothing_is_drawn_or_loaded_without_a_capable_terminal(tmp_path, where):
    script = """
with showing_progress():
    print("mcpver.cli.progress_line" in sys.modules)
"""
    with run_script(script, tmp_path, **where) as screen:
        screen.finish(tmp_path)
    assert screen.output == b"False\r\n"


@pytest.mark.parametrize(("command", "is_shown"), [("proxy", False), ("guard", False), ("status", True)])
def test_the_commands_that_serve_a_client_show_none(tmp_path, command, is_shown):
    script = f"""
import mcpver.cli.commands.{command} as command
from mcpver.cli.dispatch import dispatch
command.run = lambda _: print("mcpver.cli.progress_line" in sys.modules)
dispatch(["{command}", "--server", "shop"] if "{command}" == "guard" else ["{command}"])
"""
    with run_script(script, tmp_path) as screen:
        screen.finish(tmp_path)
    assert screen.lines == [str(is_shown), ""]
