"""Times `check` beside `diff` on the same change, with 100 releases in the history. Linux only.

Then times `check` of a server with three profiles beside the three captures alone.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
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


class ListedProfiles:
    """The minimal server, with most of its tools by default, all in one profile, and half in another."""

    server = (sys.executable, str(HERE / "listing_server.py"), "default.json")
    arguments = (["all.json"], ["small.json"])

    def __init__(self, count):
        self.count, self.label = count, f"{count:,} tools on the minimal server"

    def serve(self, folder, change):
        tools = make_tools(self.count)
        if change == "edited values":
            change_a_tenth(tools)
        for name, listed in (
            ("default", tools[: self.count * 4 // 5]),
            ("all", tools),
            ("small", tools[::2]),
        ):
            kept = listed[1:] if change == "a removed tool" else listed
            (folder / f"{name}.json").write_text(json.dumps({"tools": kept}))


class SdkProfiles:
    """The tests' server of the official Python SDK, which the running interpreter must have."""

    server = (sys.executable, str(HERE.parent / "tests/servers/profiled.py"), "tools.json")
    arguments = (["--admin"], ["--same"])
    label = "30 tools on the Python SDK"

    def serve(self, folder, change):
        tools = {f"tool_{number}": "admin" if number % 3 == 1 else "" for number in range(30)}
        if change == "a removed tool":
            del tools["tool_0"]
        (folder / "tools.json").write_text(json.dumps(tools))


def time_profiles(mcpver, profiles, change, rounds):
    """Gives the median seconds of three `snapshot` commands that run at once, and of `check`."""

    def capture(arguments):
        run([mcpver, "snapshot", "--", *profiles.server, *arguments], folder, expected=0)

    def capture_all():
        start = time.perf_counter()
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(capture, ([], *profiles.arguments)))
        return time.perf_counter() - start

    lines = ["[server]", 'name = "bench"', f"command = {json.dumps(profiles.server)}"]
    for number, arguments in enumerate(profiles.arguments):
        lines += [f"[profile.p{number}]", f"args = {json.dumps(arguments)}"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "mcpver.toml").write_text("\n".join(lines))
        profiles.serve(folder, None)
        run([mcpver, "release", "1.0.0"], folder, expected=0)
        profiles.serve(folder, change)
        times = [(capture_all(), run([mcpver, "check"], folder, expected=1)[0]) for _ in range(rounds)]
    return map(statistics.median, zip(*times, strict=True))


def report_profiles(mcpver, rounds):
    cases = [(each, "a removed tool") for each in (SdkProfiles(), *map(ListedProfiles, (10, 100, 1_000)))]
    # These make `check` search for conversions.
    cases += [(ListedProfiles(count), "edited values") for count in (10, 100)]
    for profiles, change in cases:
        captures, check = time_profiles(mcpver, profiles, change, rounds)
        print(
            f"Three profiles, {profiles.label}, {change}: captures {captures * 1000:.0f} ms,",
            f"check {check * 1000:.0f} ms; {check / captures:.2f} times",
            flush=True,
        )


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
    report_profiles(mcpver, ROUNDS)


if __name__ == "__main__":
    main()
