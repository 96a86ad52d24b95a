"""What a shim with 100 migrations costs a Node server, per call and at start-up, against the same server without it."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from mcpver.serve.shim.generate import generate_shim

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from helpers.build import INTEGER, NUMBER, STRING, array, record, tool
from helpers.running import installed
from helpers.serving import manifest_of

RUNS, STARTS = 3, 15
RENAMED_TOOLS, CONVERTED_TOOLS = 77, 20


def described(schema, subject):
    return schema | {"description": f"The {subject}, as the search and list tools of this server give it."}


def realistic_tool(name, key, limit):
    """Builds a tool with eight described parameters and an output schema, of about 1.6 kB."""
    parameters = {
        key: described(STRING, f"identifier of the record that {name} reads"),
        limit: described(INTEGER, "longest time to wait"),
        "owner": described(STRING, "account that owns the record"),
        "state": described({"type": "string", "enum": ["open", "closed", "all"]}, "state to look for"),
        "labels": described(array(STRING), "labels that a record must have"),
        "page": described(INTEGER | {"minimum": 1}, "number of the page"),
        "range": described(record(start=STRING, end=STRING), "period to search"),
        "score": described(NUMBER, "lowest relevance"),
    }
    description = f"Use {name} to read records. " + "It gives one page of them, with the newest first. " * 5
    output = record("rows", rows=array(record("id", id=STRING, title=STRING, state=STRING)), total=INTEGER)
    return tool(name, description, record(key, **parameters), outputSchema=output)


def build_manifest():
    """Builds 100 migrations: three for the measured calls, and the rest for realistic tools."""
    old = [tool("say", "", record(words=STRING)), tool("say_all", "", record(words=array(STRING)))]
    new = [tool("echo", "", record(text=STRING))]
    to_echo = {"to": "echo", "mode": "forward", "params": {"words": "text"}}
    renames = [to_echo | {"from": "say"}, to_echo | {"from": "say_all"}]
    conversions = [{"tool": "say_all", "param": "words", "cast": "join"}]
    for number in range(RENAMED_TOOLS):
        old_name, new_name = f"get_record_{number}", f"read_record_{number}"
        is_converted = number < CONVERTED_TOOLS
        old.append(realistic_tool(old_name, "id", "seconds" if is_converted else "millis"))
        new.append(realistic_tool(new_name, "record_id", "millis"))
        renames.append({"from": old_name, "to": new_name, "mode": "listed", "params": {"id": "record_id"}})
        if is_converted:
            conversions.append({"tool": old_name, "param": "seconds", "to": "millis", "scale": 1000})
    return manifest_of(old, new, rename=renames, convert=conversions)


def write_project(folder):
    shutil.copytree(Path(__file__).with_name("shim_rig"), folder, dirs_exist_ok=True)
    (folder / "package.json").write_text('{"type": "module"}')
    (folder / "node_modules").symlink_to(installed("node/node_modules"))
    shim = generate_shim(build_manifest(), "mcpver-shim.js")
    (folder / "mcpver-shim.js").write_text(shim, encoding="utf-8")
    print(f"the shim has {len(shim) / 1000:.0f} kB")


def run_node(folder, *words):
    return json.loads(subprocess.run(["node", *words], cwd=folder, stdout=subprocess.PIPE, check=True).stdout)


def measure_calls(folder):
    """Starts the servers several times, because two processes of one program differ by a few percent."""
    runs = [run_node(folder, "calls.mjs") for _ in range(RUNS)]
    print(f"a direct call: {1000 * statistics.median(run['direct'] for run in runs):.0f} µs")
    for kind in ("untouched", "aliased", "converted", "aliased by hand"):
        ratios = [run[kind] / run["direct"] for run in runs]
        print(f"{kind}: {statistics.median(ratios):.2f} times that ({min(ratios):.2f} to {max(ratios):.2f})")


def measure_start(folder):
    rounds = [
        [run_node(folder, "start.mjs", way, str(RENAMED_TOOLS)) for way in ("direct", "shim")]
        for _ in range(STARTS)
    ]
    for event in rounds[0][0]:
        growth = statistics.median(shim[event] - direct[event] for direct, shim in rounds)
        print(f"start-up, to the {event}: {growth:.1f} ms more CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_project(Path(scratch))
        measure_calls(Path(scratch))
        measure_start(Path(scratch))
