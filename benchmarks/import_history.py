"""Imports a server of the corpus release by release, as its maintainer would, and writes what users get."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from corpus import read, versions


def mcpver(folder, *words):
    result = subprocess.run(
        [sys.executable, "-m", "mcpver", *map(str, words)], cwd=folder, capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(f"mcpver {words[0]} exited with {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", type=Path, help="a server's folder in the corpus")
    parser.add_argument("folder", type=Path, help="a new folder for the project")
    arguments = parser.parse_args()
    server, folder = arguments.server.resolve(), arguments.folder
    folder.mkdir()
    first, *later = versions(server)
    mcpver(folder, "init", server / f"{first}.json", "--version", first, "--name", server.name)
    dates = read(server / "index.json")["details"]
    for version in later:
        source = ("--source", server / f"{version}.json")
        mcpver(folder, "rename", "--detected", *source)
        words = ("release", version, "--shipped", dates[version]["released"], "--format", "json", *source)
        findings = json.loads(mcpver(folder, *words))["findings"]
        for finding in (f for f in findings if (f["level"], f["bump"]) == ("breaking", "none")):
            print(f"{version} would have been refused: {finding['name']}: {finding['message']}")
    mcpver(folder, "notes", "--all", "-o", "CHANGELOG.md")
    mcpver(folder, "manifest", "-o", "manifest.json", *source)
    mcpver(folder, "history", "-o", "history.html")
    manifest = read(folder / "manifest.json")
    counts = ", ".join(f"{len(entries)} {table}" for table, entries in manifest["migrations"].items())
    print(f"{len(manifest['releases'])} releases, {len(manifest['tools'])} tools, {counts}")


if __name__ == "__main__":
    main()
