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


def prepare(programs, folder, count, change, names):
    """Has each program record the old server, then changes the server. Gives the commands that check it."""
    listing = folder / "tools.json"
    server = [sys.executable, str(HERE / "listing_server.py"), str(listing)]
    commands = {
        "mcpver": (["snapshot", "-o", "old.json", "--", *server], ["diff", "old.json", "--", *server]),
        "mcpdrift": tuple([verb, "--command", shlex.join(server)] for verb in ("snapshot", "check")),
        "mcp-contract": tuple([verb, "--", *server] for verb in ("snapshot", "check")),
    }
    listing.write_text(json.dumps({"tools": make_tools(count)}))
    for name in names:
        run([programs[name], *commands[name][0]], folder, expected=0)
    listing.write_text(json.dumps({"tools": change(make_tools(count))}))
    return {name: [programs[name], *commands[name][1]] for name in names}


def race(programs, folder, count):
    checks = prepare(programs, folder, count, change_a_tenth, PACKAGES)
    # Only mcpver's verdict is asserted: a rival that misses the break is timed all the same.
    codes = {
        name: subprocess.run(check, cwd=folder, capture_output=True).returncode
        for name, check in checks.items()
    }
    assert codes["mcpver"] == 1 and set(codes.values()) <= {0, 1}, codes  # noqa: PT018
    # Whichever runs after the heaviest program starts with cold caches, so they take turns.
    orders = islice(cycle(permutations(checks)), ROUNDS)
    rounds = [{name: run(checks[name], folder, codes[name])[0] for name in order} for order in orders]
    median = {name: statistics.median(timings[name] for timings in rounds) for name in checks}
    print(
        f"{count:,} tools: {', '.join(f'{name} {seconds * 1000:.0f} ms' for name, seconds in median.items())};",
        f"{median['mcp-contract'] / median['mcpver']:.1f} times faster than mcp-contract,",
        f"{median['mcpver'] / median['mcpdrift']:.2f} times the time of mcpdrift",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--envs", type=Path, default=HERE.parent / ".envs/benchmarks", help="where to install"
    )
    programs = install(parser.parse_args().envs.resolve())
    for count in (10, 1_000):
        with tempfile.TemporaryDirectory() as folder:
            race(programs, Path(folder), count)
    for count, change, label in (
        (10_000, change_a_tenth, "a tenth changed"),
        (1_000, rename_all, "all renamed"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            check = prepare(programs, Path(folder), count, change, ["mcpver"])["mcpver"]
            seconds, megabytes = run(check, folder, expected=1)
            print(f"{count:,} tools, {label}: {seconds:.2f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
