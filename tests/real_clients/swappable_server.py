"""A server whose command stays the same while the release behind it changes, as with `@latest`."""

import json
import shlex
import sys

from real_clients.workspace import HERE


class SwappableServer:
    def __init__(self, workspace, key):
        self.key = key
        self._folder = workspace.folder / "servers" / key
        self._folder.mkdir(parents=True)
        self._script, self._input_log = self._folder / "start.sh", self._folder / "input.jsonl"
        self.command = ["sh", str(self._script)]

    def install(self, *command):
        """Make any stdio server the release that starts from now on."""
        log = shlex.quote(str(self._input_log))
        self._script.write_text(f"tee -a {log} | {shlex.join(map(str, command))}\n")

    def install_tools(self, *tools):
        tools_file = self._folder / "tools.json"
        tools_file.write_text(json.dumps(tools))
        self.install(sys.executable, "-S", HERE / "logging_server.py", tools_file, "/dev/null")

    def take_calls(self):
        """Give the name and arguments of each call that reached the server, sorted, and empty its log."""
        messages = [json.loads(line) for line in self._input_log.read_text().splitlines()]
        self._input_log.write_text("")
        calls = [message["params"] for message in messages if message.get("method") == "tools/call"]
        return sorted(((call["name"], call.get("arguments", {})) for call in calls), key=str)
