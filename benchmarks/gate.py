"""Times `check` beside `diff` on the same change, with 100 releases in the history. Linux only."""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from speed import HERE, ROUNDS, change_a_tenth, install, make_tools, run

RELEASES = 100


def build_history(mcpver, folder, count):
    """Each release adds a parameter, and every tenth renames a tool."""
    tools, listing = make_tools(count), folder / "tools.json"
    server = [sys.executable, str(HERE / "listing_server.py"), str(listing)]
    listing.write_text(json.dumps({"tools": tools}))
    run([mcpver, "init", "--version", "1.0.0", "--", *server], folder, expected=0)
    for number in range(1, RELEASES):
        tool = tools[number // 10]
        tool["inputSchema"]["properties"][f"flag{number}"] = {"type": "boolean"}
        if number % 10 == 0:
            run(
                [mcpver, "rename", tool["name"], f"{tool['name']}_b", "--mode", "forward"], folder, expected=0
            )
            tool["name"] += "_b"
        listing.write_text(json.dumps({"tools": tools}))
        run([mcpver, "release"], folder, expected=0)
    last = max((folder / "contracts").glob("*.json"), key=os.path.getmtime)
    run([mcpver, "snapshot", "-o", "last.json", last], folder, expected=0)
    listing.write_text(json.dumps({"tools": change_a_tenth(tools)}))
    return {"diff": [mcpver, "diff", "last.json", "--", *server], "check": [mcpver, "check"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--envs", type=Path, default=HERE.parent / ".envs/benchmarks", help="where to install"
    )
    mcpver = install(parser.parse_args().envs.resolve(), {"mcpver": str(HERE.parent)})["mcpver"]
    for count in (10, 1_000):
        with tempfile.TemporaryDirectory() as name:
            commands = build_history(mcpver, Path(name), count)
            times = {label: [] for label in commands}
            for turn in range(2 * ROUNDS):
                for label in sorted(commands, reverse=bool(turn % 2)):
                    times[label].append(run(commands[label], name, expected=1)[0])
        diff, check = (statistics.median(times[label]) for label in ("diff", "check"))
        print(
            f"{count:,} tools: diff {diff * 1000:.0f} ms, check {check * 1000:.0f} ms; {check / diff:.2f} times"
        )


if __name__ == "__main__":
    main()
