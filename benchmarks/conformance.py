"""Runs the official conformance suite on a server, directly and through the proxy, and compares each check.

conformance.py URL, with the suite's reference server at URL and Node 22 on PATH.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

SUITE = ["npx", "--yes", "@modelcontextprotocol/conformance@0.2.0-alpha.12", "server"]
# With a listed alias and a recording, the proxy opens every list and every call.
CONFIG = """
[server]
name = "reference"

[[rename]]
from = "simple_text"
to = "test_simple_text"
mode = "listed"
sunset = 2099-01-01
"""


def statuses(url, revision, folder):
    subprocess.run([*SUITE, "--url", url, "--requirements", revision, "-o", folder], capture_output=True)
    found = Counter()
    for path in folder.rglob("checks.json"):
        scenario = re.sub(r"-\d{4}-\d\d-\d\dT.*", "", path.parent.name)
        found.update(
            (scenario, c["id"], c["status"]) for c in json.loads(path.read_text()) if c["status"] != "INFO"
        )
    return found or sys.exit("The suite ran no check; is Node 22 on PATH?")


def main(url, folder):
    (folder / "mcpver.toml").write_text(CONFIG)
    options = [
        "--config",
        "mcpver.toml",
        "--listen",
        "0",
        "--usage-db",
        "usage.db",
        "--record",
        "calls.jsonl",
    ]
    proxy = subprocess.Popen(
        [sys.executable, "-m", "mcpver", "proxy", *options, url],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
    )
    differences = 0
    try:
        proxied_url = proxy.stderr.readline().split()[-1]
        for revision in ("2025-11-25", "2026-07-28"):
            direct = statuses(url, revision, folder / "direct" / revision)
            proxied = statuses(proxied_url, revision, folder / "proxied" / revision)
            for name, own, other in (("direct", direct, proxied), ("proxied", proxied, direct)):
                print(revision, name, dict(Counter(status for *_, status in own.elements())))
                for check in own - other:
                    differences += 1
                    print("  only here:", *check)
    finally:
        proxy.terminate()
    return bool(differences)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(sys.argv[1], Path(scratch)))
