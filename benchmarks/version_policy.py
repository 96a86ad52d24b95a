"""Counts the real releases of an npm server that the gate refuses under their own version numbers.

The project has the policy that `init` writes, and every finding is signed off at its proposed bump.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGE = "@upstash/context7-mcp"
# Every stable release from 2.0.0 to 3.2.5, and then those up to 4.7.1.
SERIES = (
    "2.0.0 2.0.1 2.0.2 2.1.0 2.1.1 2.1.2 2.1.3 2.1.4 2.1.6 2.1.7 2.1.8 2.2.0 2.2.1 2.2.2 2.2.4 2.2.5 2.3.0 "
    "3.0.0 3.1.0 3.2.0 3.2.1 3.2.2 3.2.3 3.2.4 3.2.5",
    "4.0.0 4.0.2 4.0.3 4.0.4 4.0.5 4.0.6 4.0.7 4.1.0 4.1.1 4.7.1",
)


def mcpver(folder, *words, allowed=(0,)):
    result = subprocess.run(
        [sys.executable, "-m", "mcpver", *map(str, words)],
        cwd=folder,
        capture_output=True,
        text=True,
        env={**os.environ, "DO_NOT_TRACK": "1"},
    )
    if result.returncode not in allowed:
        sys.exit(f"mcpver {words[0]} exited with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


def capture(snapshots, version):
    path = snapshots / f"{version}.json"
    if not path.exists():
        mcpver(snapshots, "snapshot", f"npm:{PACKAGE}@{version}", "--timeout", 300, "-o", path)


def ship(folder, snapshot, verbose):
    """Signs everything off and releases it. Prints why the gate refused it or warned, and tells which it did."""
    version = snapshot.stem
    shutil.copy(snapshot, folder / "server.json")
    mcpver(folder, "approve", "--all", "--reason", "Shipped", "--by", "benchmark")
    report = json.loads(mcpver(folder, "release", version, "--format", "json", allowed=(0, 1)))
    if report["released"]:
        warnings = [note for note in report["notes"] if note.startswith("Warning")]
        if verbose and warnings:
            print(f"{version} passes. {warnings[0]}")
        return "warned" if warnings else "passed"
    print(f"{version} is refused:")
    for finding in report["findings"]:
        if finding["bump"] == "major" or (finding["level"], finding["bump"]) == ("breaking", "none"):
            print(f"  {finding['name']}: {finding['message']} [{finding['rule']}]")
            for run in finding.get("word_diff", ()) if verbose else ():
                print(f"    {run['op']:>7}: {run['text'].strip()!r}")
    mcpver(folder, "release", version, "--shipped", "2026-01-01")
    return "refused"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--snapshots", type=Path, default=HERE.parent / ".envs/context7", help="where to keep the captures"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="show the warnings and the edited words")
    arguments = parser.parse_args()
    snapshots = arguments.snapshots.resolve()
    snapshots.mkdir(parents=True, exist_ok=True)
    first, *later = versions = " ".join(SERIES).split()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(partial(capture, snapshots), versions))
    outcomes = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(snapshots / f"{first}.json", folder / "server.json")
        mcpver(folder, "init", "server.json", "--version", first, "--name", "context7")
        for version in later:
            outcomes.append(ship(folder, snapshots / f"{version}.json", arguments.verbose))
            if any(series.endswith(version) for series in SERIES):
                print(
                    f"== From {first} to {version}: {outcomes.count('refused')} of {len(outcomes)} refused, "
                    f"{outcomes.count('warned')} warned of"
                )


if __name__ == "__main__":
    main()
