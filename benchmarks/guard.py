"""Measures the guard's CPU time and memory beside heldfast's, on stdio. Installs heldfast. Linux only."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from proxy_rig import cpu_seconds, resident_mb
from speed import HERE, change_a_tenth, install, make_tools

MCPVER = [sys.executable, "-m", "mcpver"]
ROUNDS, CALLS = 5, 1_000
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


class Cost(NamedTuple):
    start_ms: float
    call_us: float
    peak_mb: float

    def describe(self):
        return (
            f"{self.start_ms:.0f} ms to the first list, {self.call_us:.0f} µs a call, {self.peak_mb:.1f} MB"
        )


class Project:
    """A folder whose `.mcp.json` has servers that list the same tools. It is the home folder too."""

    def __init__(self, folder, tools, keys=("bench",)):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8"}
        script, listing = str(HERE / "listing_server.py"), str(self.folder / "tools.json")
        # With its key among the arguments, each is another server.
        entries = {key: {"command": sys.executable, "args": [script, key, listing]} for key in keys}
        self.server = [sys.executable, script, keys[0], listing]
        (self.folder / ".mcp.json").write_text(json.dumps({"mcpServers": entries}))
        self.offer(tools)
        self.run(*MCPVER, "lock", "--connect")
        self.guard = [*MCPVER, "guard", "--server", keys[0], "--lock", "mcpver.lock", "--", *self.server]

    def offer(self, tools):
        (self.folder / "tools.json").write_text(json.dumps({"tools": tools}))

    def run(self, *command):
        subprocess.run(command, cwd=self.folder, env=self.environment, check=True, capture_output=True)

    def measure(self, command, tool):
        """Runs one connection. Only the guard's own process counts, and not the server's."""
        pipe, name = subprocess.PIPE, tool["name"]
        call = {"name": name, "arguments": dict.fromkeys(tool["inputSchema"]["required"], "x")}
        with subprocess.Popen(
            command, cwd=self.folder, env=self.environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        ) as process:
            send(process, "initialize", HELLO, 0)
            send(process, "notifications/initialized", {})
            assert name in [listed["name"] for listed in send(process, "tools/list", {}, 1)["tools"]]
            started = cpu_seconds(process.pid)
            for number in range(2, CALLS + 2):
                assert send(process, "tools/call", call, number)["content"][0]["text"] == "done"
            per_call = (cpu_seconds(process.pid) - started) / CALLS
            return Cost(started * 1e3, per_call * 1e6, resident_mb(process.pid, "VmHWM"))


def send(process, method, params, number=None):
    message = {"jsonrpc": "2.0", "method": method, "params": params}
    if number is not None:
        message["id"] = number
    process.stdin.write(json.dumps(message).encode() + b"\n")
    process.stdin.flush()
    return None if number is None else json.loads(process.stdout.readline())["result"]


def find_median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def race(heldfast, folder, count, rounds):
    """Both guards in turn, in front of a server that has not changed."""
    tools = make_tools(count)
    project = Project(folder, tools)
    project.run(
        heldfast, "approve", ".", "--probe", "--no-user-configs", "--no-skills", "--no-source", "--yes"
    )
    commands = {
        "mcpver": project.guard,
        "heldfast": [heldfast, "wrap", "--name", "bench", "--", *project.server],
    }
    costs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(project.measure(command, tools[0]))
    ours, theirs = find_median(costs["mcpver"]), find_median(costs["heldfast"])
    ratios = ", ".join(f"{own / other:.2f}" for own, other in zip(ours, theirs, strict=True))
    print(
        f"{count:,} unchanged tools: mcpver {ours.describe()}; heldfast {theirs.describe()}; ratios {ratios}"
    )


def time_changed_server(folder, count):
    """A tenth of the tools change. The one that is called has become stricter, so each call is checked."""
    tools = make_tools(count)
    project = Project(folder, tools)
    project.offer(change_a_tenth(make_tools(count)))
    print(f"{count:,} tools, a tenth changed: {project.measure(project.guard, tools[0]).describe()}")


def time_status(folder, server_count):
    """Times `status --connect` on unchanged servers of 50 tools. Its CPU time includes the servers'."""
    project = Project(folder, make_tools(50), [f"server{number}" for number in range(server_count)])
    before = os.times()
    project.run(*MCPVER, "status", "--connect")
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"status on {server_count} servers: {after.elapsed - before.elapsed:.1f} s, {cpu:.1f} s of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--envs", type=Path, default=HERE.parent / ".envs/benchmarks", help="where to install"
    )
    heldfast = install(parser.parse_args().envs.resolve(), {"heldfast": "heldfast==0.2.3"})["heldfast"]
    with tempfile.TemporaryDirectory() as folder:
        race(heldfast, folder, 50, ROUNDS)
        race(heldfast, folder, 1_000, 1)
        for count in (50, 1_000):
            time_changed_server(folder, count)
        time_status(folder, 20)


if __name__ == "__main__":
    main()
