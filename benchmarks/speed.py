"""Times whole `diff` processes beside two other tools, and at scale. Installs all three afresh. Linux only."""

import argparse
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice, permutations
from pathlib import Path

from realistic_tools import change_tool, make_next_release, make_realistic_tools

import mcpver

HERE = Path(__file__).resolve().parent
PACKAGES = {
    "mcpver": str(HERE.parent),
    "mcpdrift": "mujin-mcpdrift==0.1.0",
    "mcp-contract": "mcp-contract==0.6.0",
}
ROUNDS = 30
VERBS = ["get", "list", "create", "update", "delete", "search", "export", "archive"]
SYLLABLES = ["ba", "co", "di", "fu", "ga", "lo", "mi", "nu", "pa", "ro", "ta", "vi", "zo", "ke"]


def make_tools(count):
    """Tools of five parameters each, no two alike, so that nothing can be answered from a cache."""
    chance = random.Random(count)
    nouns = ["".join(chance.choices(SYLLABLES, k=3)) for _ in range(600)]
    tools = []
    for number in range(count):
        verb, (noun, owner, trait) = chance.choice(VERBS), chance.sample(nouns, 3)
        properties = {
            f"{noun}_id": {"type": "string", "description": f"The identifier of the {noun}."},
            "limit": {
                "type": "integer",
                "minimum": 1,
                "maximum": 100 + number,
                "description": "Results per page.",
            },
            "order": {"type": "string", "enum": ["asc", "desc", trait], "default": "asc"},
            "tags": {"type": "array", "items": {"type": "string"}, "description": f"Tags of the {owner}."},
            "filter": {
                "type": "object",
                "properties": {trait: {"type": "boolean"}, "since": {"type": "string"}},
            },
        }
        tools.append(
            {
                "name": f"{verb}_{owner}_{noun}_{number}",
                "description": f"{verb.capitalize()} the {noun} of a {owner}, with its {trait}. Times are in seconds.",
                "inputSchema": {"type": "object", "properties": properties, "required": [f"{noun}_id"]},
            }
        )
    return tools


def change_a_tenth(tools):
    for turn, tool in enumerate(tools[::10]):
        schema = tool["inputSchema"]
        match turn % 5:
            case 0:
                schema["properties"]["limit"]["maximum"] = 50
            case 1:
                del schema["properties"]["tags"]
            case 2:
                tool["description"] = tool["description"].replace("seconds", "milliseconds")
            case 3:
                schema["properties"]["verbose"] = {"type": "boolean"}
            case 4:
                schema["required"].append("order")
    return tools


def rename_all(tools):
    for tool in tools:
        tool["name"] = f"acme_{tool['name']}"
        tool["description"] += " Needs an account."
        tool["inputSchema"]["properties"]["max_results"] = tool["inputSchema"]["properties"].pop("limit")
    return tools


def change_all_nested(tools):
    """Edits the description of every realistic tool, and the schemas of most."""
    for turn, tool in enumerate(tools):
        change_tool(tool, turn)
        tool["description"] += f" The audit log has an entry for each call of {tool['title']}."
    return tools


def make_union(size, maximum, *, is_tagged):
    """A contract whose one parameter is a `oneOf` of objects, each of which has a limit near `maximum`."""
    variants = []
    for number in range(size):
        properties = {f"count_{number}": {"type": "integer", "maximum": maximum + number}}
        if is_tagged:
            properties["kind"] = {"const": f"kind_{number}"}
        variants.append({"type": "object", "properties": properties, "required": list(properties)})
    schema = {"type": "object", "properties": {"target": {"oneOf": variants}}}
    return mcpver.Contract(tools=({"name": "count", "inputSchema": schema},))


def time_union(size, *, is_tagged):
    """The least CPU time to compare a union in which every variant changed. Start-up would hide its growth."""
    old, new = (make_union(size, maximum, is_tagged=is_tagged) for maximum in (100, 50))
    timings = []
    for _ in range(7):
        start = time.process_time()
        findings = mcpver.compare(old, new).findings
        timings.append(time.process_time() - start)
        assert len(findings) == size
    return min(timings)


def run(command, folder, expected):
    """Seconds, and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expected:
        sys.exit(f"{shlex.join(map(str, command))} exited with {process.returncode}, not {expected}")
    return elapsed, usage.ru_maxrss / 1024


def install(root, packages=PACKAGES):
    for name, requirement in packages.items():
        if not (root / name).exists():
            subprocess.run([sys.executable, "-m", "venv", root / name], check=True)
        subprocess.run(
            [root / name / "bin/pip", "install", "--quiet", requirement], check=True, capture_output=True
        )
    return {name: root / name / "bin" / name for name in packages}


def prepare(programs, folder, tools, change, names):
    """Has each program record the old server, then changes the server. Gives the commands that check it."""
    listing = folder / "tools.json"
    server = [sys.executable, str(HERE / "listing_server.py"), str(listing)]
    commands = {
        "mcpver": (["snapshot", "-o", "old.json", "--", *server], ["diff", "old.json", "--", *server]),
        "mcpdrift": tuple([verb, "--command", shlex.join(server)] for verb in ("snapshot", "check")),
        "mcp-contract": tuple([verb, "--", *server] for verb in ("snapshot", "check")),
    }
    listing.write_text(json.dumps({"tools": tools}))
    for name in names:
        run([programs[name], *commands[name][0]], folder, expected=0)
    listing.write_text(json.dumps({"tools": change(tools)}))
    return {name: [programs[name], *commands[name][1]] for name in names}


def race(programs, folder, label, tools, change, round_count):
    checks = prepare(programs, folder, tools, change, PACKAGES)
    # Only mcpver's verdict is asserted: a rival that misses the break is timed all the same.
    codes = {
        name: subprocess.run(check, cwd=folder, capture_output=True).returncode
        for name, check in checks.items()
    }
    assert codes["mcpver"] == 1 and set(codes.values()) <= {0, 1}, codes  # noqa: PT018
    # Whichever runs after the heaviest program starts with cold caches, so they take turns.
    orders = islice(cycle(permutations(checks)), round_count)
    rounds = [{name: run(checks[name], folder, codes[name])[0] for name in order} for order in orders]
    median = {name: statistics.median(timings[name] for timings in rounds) for name in checks}
    print(
        f"{label}: {', '.join(f'{name} {seconds * 1000:.0f} ms' for name, seconds in median.items())};",
        f"{median['mcp-contract'] / median['mcpver']:.1f} times faster than mcp-contract,",
        f"{median['mcpver'] / median['mcpdrift']:.2f} times the time of mcpdrift",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--envs", type=Path, default=HERE.parent / ".envs/benchmarks", help="where to install"
    )
    programs = install(parser.parse_args().envs.resolve())
    for label, tools, change, round_count in (
        ("10 tools", make_tools(10), change_a_tenth, ROUNDS),
        ("1,000 tools", make_tools(1_000), change_a_tenth, ROUNDS),
        ("100 nested tools", make_realistic_tools(100), make_next_release, 6),
    ):
        with tempfile.TemporaryDirectory() as folder:
            race(programs, Path(folder), label, tools, change, round_count)
    # A child's peak memory starts at this process's, so the largest input comes last.
    for label, make, count, change in (
        ("1,000 tools, all renamed", make_tools, 1_000, rename_all),
        ("1,000 nested tools, all changed", make_realistic_tools, 1_000, change_all_nested),
        ("10,000 tools, a tenth changed", make_tools, 10_000, change_a_tenth),
    ):
        with tempfile.TemporaryDirectory() as folder:
            check = prepare(programs, Path(folder), make(count), change, ["mcpver"])["mcpver"]
            seconds, megabytes = run(check, folder, expected=1)
            print(f"{label}: {seconds:.2f} s, {megabytes:.0f} MB")
    for label, is_tagged in (("tagged", True), ("untagged", False)):
        small, large = (time_union(size, is_tagged=is_tagged) for size in (30, 300))
        print(
            f"oneOf, {label}, all changed: 30 variants {small * 1000:.0f} ms, 300 variants {large * 1000:.0f} ms;",
            f"{large / small:.1f} times as long",
        )


if __name__ == "__main__":
    main()
