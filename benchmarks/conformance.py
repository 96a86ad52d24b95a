"""Runs the official conformance suite on a server, directly and through mcpver, and compares each check.

It needs Node 22 on PATH.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import chdir, contextmanager
from pathlib import Path

from proxy_rig import listening

MCPVER = [sys.executable, "-m", "mcpver"]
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
# The guard answers a list itself, as JSON. The suite allows that, and then has no event stream to check.
OPTIONAL_FOR_GUARD = ("server-sse-streams-functional",)


def statuses(url, revision, folder):
    subprocess.run([*SUITE, "--url", url, "--requirements", revision, "-o", folder], capture_output=True)
    found = Counter()
    for path in folder.rglob("checks.json"):
        scenario = re.sub(r"-\d{4}-\d\d-\d\dT.*", "", path.parent.name)
        found.update(
            (scenario, c["id"], c["status"]) for c in json.loads(path.read_text()) if c["status"] != "INFO"
        )
    return found or sys.exit("The suite ran no check; is Node 22 on PATH?")


def count_differences(direct_url, served_url, way, folder, optional=()):
    differences = 0
    for revision in ("2025-11-25", "2026-07-28"):
        direct = statuses(direct_url, revision, folder / "direct" / revision)
        served = statuses(served_url, revision, folder / way / revision)
        for name, own, other in (("direct", direct, served), (way, served, direct)):
            print(revision, name, dict(Counter(status for *_, status in own.elements())), flush=True)
            for check in own - other:
                differences += not (check[1] in optional and check[2] == "SUCCESS")
                print("  only here:", *check)
    return differences


def compare_proxy(url, folder):
    (folder / "mcpver.toml").write_text(CONFIG)
    options = ["--config", "mcpver.toml", "--usage-db", "usage.db", "--record", "calls.jsonl"]
    with chdir(folder), listening([*MCPVER, "proxy", *options, url, "--listen"]) as (proxied_url, _):
        return count_differences(url, proxied_url, "proxied", folder)


def compare_guard(url, folder):
    os.environ["XDG_STATE_HOME"] = str(folder)
    options = ["--server", "reference", "--lock", str(folder / "mcpver.lock")]
    subprocess.run([*MCPVER, "lock", *options, "--source", url], cwd=folder, check=True)
    with listening([*MCPVER, "guard", *options, url, "--listen"]) as (guarded_url, _):
        return count_differences(url, guarded_url, "guarded", folder, OPTIONAL_FOR_GUARD)


@contextmanager
def typescript_server(path, source):
    """Runs the source of the suite's TypeScript example on a loopback port, and gives its URL."""
    path.write_text(source.replace("app.listen(PORT,", "app.listen(Number(process.argv[2]), '127.0.0.1',"))
    loader = path.parent / "node_modules/tsx/dist/loader.mjs"
    with listening(["node", "--import", loader, path]) as (url, _):
        yield url


def compare_shim(example, folder):
    shutil.copytree(example, folder, dirs_exist_ok=True, symlinks=True)
    source = (folder / "everything-server.ts").read_text()
    with typescript_server(folder / "direct.ts", source) as direct_url:
        (folder / "mcpver.toml").write_text(CONFIG.replace("[server]", f'[server]\nurl = "{direct_url}"'))
        subprocess.run([*MCPVER, "shim", "-o", "mcpver-shim.ts"], cwd=folder, check=True)
        wired, count = re.subn(r"(erver\.connect)\((\w+)\)", r"\1(withMigrations(\2))", source)
        if not count:
            sys.exit("The example has no call of connect to add the shim to")
        wired += '\nimport { withMigrations } from "./mcpver-shim.ts";\n'
        with typescript_server(folder / "shimmed.ts", wired) as shimmed_url:
            return count_differences(direct_url, shimmed_url, "shimmed", folder)


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    way = parser.add_mutually_exclusive_group(required=True)
    way.add_argument("url", nargs="?", help="the suite's reference server, to put the proxy in front of")
    way.add_argument(
        "--shim",
        type=Path,
        metavar="FOLDER",
        help="the suite's examples/servers/typescript, with its packages installed, to add the shim to",
    )
    way.add_argument(
        "--guard", metavar="URL", help="the reference server, to lock and put the guard in front of"
    )
    options = parser.parse_args()
    if options.guard:
        return bool(compare_guard(options.guard, folder))
    if options.shim:
        return bool(compare_shim(options.shim, folder))
    return bool(compare_proxy(options.url, folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
