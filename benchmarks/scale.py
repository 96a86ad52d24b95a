"""Each command at a usual size and at ten times that, and each stated limit from both sides. Linux only.

Every process has 2 GiB of address space, and must end with the exit code that is expected of it.
"""

import argparse
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from realistic_tools import CONVERTED, RENAMED, make_arguments, make_next_release, make_realistic_tools
from speed import HERE, change_a_tenth, make_tools

from mcpver.rewrite.usage_counts import DailyCount, UsageKey
from mcpver.usage.database import add_counts

MIB = 2**20
CAP = 2048 * MIB
LISTER = [sys.executable, str(HERE / "listing_server.py"), "tools.json"]
CAPTURE = "import mcpver, sys; mcpver.capture(sys.argv[1:])"
COMPARE = "import mcpver, sys; print(mcpver.compare(*sys.argv[1:]).bump)"
# Variables that begin with these would lead mcpver to the user's own files, whatever HOME is.
USER_FOLDER_PREFIXES = ("XDG_", "CLAUDE_", "CODEX_", "COPILOT_", "CURSOR_", "GEMINI_", "GOOSE_", "OPENCODE_")
PAGER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    page = int(request.get("params", {}).get("cursor", 1))
    more = {"nextCursor": str(page + 1)} if page < int(sys.argv[1]) else {}
    results = {
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}},
        "tools/list": {"tools": [{"name": f"t{page}", "inputSchema": {"type": "object"}}], **more},
    }
    result = results.get(request["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


def mcpver(*words, stdin=os.devnull, program=("-m", "mcpver")):
    """The exit code, seconds, peak megabytes, and both ends of what it printed."""
    # Through a small process, because a child's peak starts at the size of its parent.
    launcher = (
        "import os, sys; _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0);"
        "open('usage', 'w').write(f'{os.waitstatus_to_exitcode(status)} {usage.ru_maxrss}')"
    )
    start = time.perf_counter()
    with open(stdin, "rb") as source:
        said = subprocess.run(
            [sys.executable, "-c", launcher, sys.executable, *program, *words],
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
        ).stdout
    seconds = time.perf_counter() - start
    code, kilobytes = map(int, Path("usage").read_text().split())
    return code, seconds, kilobytes / 1024, (said[:2000] + said[2000:][-2000:]).decode(errors="replace")


def expect(code, words, saying="", **options):
    given, seconds, megabytes, said = mcpver(*words, **options)
    if given != code or saying not in said or "Traceback" in said:
        sys.exit(f"mcpver {shlex.join(words)[:200]} exited with {given}, and said: {said}")
    return f"{seconds:.1f} s, {megabytes:,.0f} MB"


def write(name, value):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(value if isinstance(value, str) else json.dumps(value, separators=(",", ":")))
    return name


def time_comparing(old, new):
    write("tools.json", {"tools": old})
    yield "`snapshot`", expect(0, ["snapshot", "-o", "snapshot.json", "--", *LISTER])
    yield "`mcpver.capture`", expect(0, LISTER, program=["-c", CAPTURE])
    write("tools.json", {"tools": new})
    yield "`diff`", expect(1, ["diff", "old.json", "--", *LISTER])
    yield "`diff --format html`", expect(1, ["diff", "old.json", "--format", "html", "--", *LISTER])
    yield "`mcpver.compare`", expect(0, ["old.json", "new.json"], "major", program=["-c", COMPARE])
    yield "`lint`", expect(0, ["lint", "--fail-on", "never", "--", *LISTER])
    manifest = ["manifest", "--from", "old.json", "--to", "new.json", "--name", "shop", "--accept"]
    yield "`manifest --from --to --accept`", expect(0, manifest)


def time_releasing(old, new):
    write("tools.json", {"tools": old})
    yield "`init`", expect(0, ["init", "--version", "1.0.0", "--name", "shop", "--", *LISTER])
    write("tools.json", {"tools": new})
    yield "`check`", expect(1, ["check"])
    yield "`rename --detected`", expect(0, ["rename", "--detected", "--mode", "forward"])
    parameter = f"{old[CONVERTED]['name']}.timeout_seconds"
    yield "`convert`", expect(0, ["convert", parameter, "--to", "timeout_ms", "--scale", "1000"])
    yield "`convert --detected`", expect(0, ["convert", "--detected"])
    yield "`deprecate`", expect(0, ["deprecate", old[-1]["name"], "--replacement", old[-2]["name"]])
    yield "`approve --all`", expect(0, ["approve", "--all", "--reason", "Planned"])
    yield "`check`, with the migrations", expect(0, ["check"])
    yield "`release`", expect(0, ["release", "2.0.0"])
    yield "`notes`", expect(0, ["notes", "2.0.0"])
    yield "`history --format html`", expect(0, ["history", "--format", "html"])
    yield "`manifest`", expect(0, ["manifest"])
    yield "`shim`", expect(0, ["shim", "-o", "shim.js"])
    days = [date.today() - timedelta(back) for back in range(37)]
    uses = [UsageKey("tool", tool["name"], client=client) for tool in new for client in "abcde"]
    add_counts(Path("usage.db"), "shop", (DailyCount(day, use, 9) for day in days for use in uses), 1)
    yield "`usage`", expect(0, ["usage", "--usage-db", "usage.db"])
    yield "`retire`", expect(0, ["retire", old[RENAMED]["name"], "--usage-db", "usage.db", "--force"])


def time_replaying(old, _new):
    calls = ({"name": tool["name"], "arguments": make_arguments(tool, n)} for tool in old for n in range(100))
    write("calls.jsonl", "\n".join(map(json.dumps, calls)))
    replay = ["replay", "--transcripts", "calls.jsonl", "--server", "new.json", "--schema-only"]
    yield "`replay --schema-only`", expect(1, replay)


def time_smoke(old, _new):
    """It needs the `embed` extra, and downloads its model on the first run."""
    if not find_spec("onnxruntime"):
        return
    prompts = {tool["name"]: f"Please {tool['title'].lower()} 1042" for tool in old[:30]}
    cases = (f'[[case]]\nprompt = "{prompt}"\ntool = "{name}"\n' for name, prompt in prompts.items())
    write("smoke.toml", "".join(cases))
    smoke = ["smoke", "smoke.toml", "--from", "old.json", "--to", "new.json", "--fail-on", "never"]
    yield "`smoke`, with 30 prompts", expect(0, smoke)


def time_auditing(old, _new):
    deny_each_tool(old)
    for number in range(10 * len(old)):
        write(f"docs/{number}.md", f"Call {old[number % len(old)]['name']} first.\n" + "Some prose.\n" * 200)
    audit = ["audit", ".", "--server", "shop", "--from", "old.json", "--to", "new.json", "--fix"]
    yield "`audit --fix`", expect(0, audit)


def time_locking(old, new):
    deny_each_tool(old)
    write(".mcp.json", {"mcpServers": {"shop": {"command": LISTER[0], "args": LISTER[1:]}}})
    write("tools.json", {"tools": old})
    yield "`lock`", expect(0, ["lock", "--connect"])
    Path("mcpver.lock").unlink()
    yield "`lock --wrap`", expect(0, ["lock", "--wrap", "--connect"])
    write("tools.json", {"tools": new})
    yield "`status --connect`", expect(1, ["status", "--connect", "--write", "json=status.json"])
    changes = json.loads(Path("status.json").read_text())["servers"][0]["changes"]
    yield "`accept`", expect(0, ["accept", "--connect", *(change["fingerprint"] for change in changes)])
    yield "`status`, with nothing to review", expect(0, ["status"])


def time_upgrading(old, _new):
    """Snapshots stand in for both versions of the package, so that nothing is installed."""
    deny_each_tool(old)
    write(".mcp.json", {"mcpServers": {"shop": {"command": "npx", "args": ["-y", "@shop/mcp@1.0.0"]}}})
    expect(0, ["lock", "--server", "shop", "--source", "old.json"])
    yield (
        "`upgrade --patch`",
        expect(1, ["upgrade", "shop@2.0.0", "--source", "new.json", "--patch", "patch"]),
    )


def deny_each_tool(tools):
    write(
        ".claude/settings.json", {"permissions": {"deny": [f"mcp__shop__{tool['name']}" for tool in tools]}}
    )


JOBS = (
    time_comparing,
    time_releasing,
    time_replaying,
    time_smoke,
    time_auditing,
    time_locking,
    time_upgrading,
)


def time_job(job, count):
    """Gives the cost of each command of the job, on a server with this many tools."""
    old = make_realistic_tools(count)
    new = make_next_release(old)
    write("old.json", old)
    write("new.json", new)
    return dict(job(old, new))


def diff_of(tools):
    return ["diff", write("old.json", tools[:1]), write("new.json", tools)]


def one_tool(schema):
    return [{"name": "t", "inputSchema": {"type": "object", "properties": {"p": schema}}}]


def nested(levels, core, wrap):
    return core if levels == 0 else wrap(nested(levels - 1, core, wrap))


def tools_of(mebibytes):
    each = len(json.dumps(make_tools(20_000), separators=(",", ":"))) / 20_000
    return make_tools(int(mebibytes * MIB / each))


def tool_list(mebibytes):
    tools = tools_of(mebibytes)
    return ["diff", write("old.json", tools), write("new.json", change_a_tenth(tools))]


def message(mebibytes):
    write("tools.json", {"tools": tools_of(mebibytes)})
    return ["diff", write("old.json", {"tools": []}), "--", *LISTER]


def json_nesting(levels):
    return diff_of(one_tool({"examples": nested(levels - 5, 1, lambda inner: [inner])}))


def schema_nesting(levels):
    old, new = (
        one_tool(nested(levels - 1, {"maximum": most}, lambda inner: {"type": "array", "items": inner}))
        for most in (2, 1)
    )
    return ["diff", write("old.json", old), write("new.json", new), "--fail-on", "review"]


def pages(count):
    return ["snapshot", "-o", "snapshot.json", "--", sys.executable, "-c", PAGER, str(count)]


def config(kibibytes):
    tools = make_tools(kibibytes * 1024 // 100)
    write("tools.json", tools)
    entries = (
        f'[[rename]]\nfrom = "o{n}"\nto = "{t["name"]}"\nmode = "error"\n' for n, t in enumerate(tools)
    )
    write(
        "mcpver.toml",
        '[server]\nname = "s"\nsource = "tools.json"\n' + "".join(e.ljust(99) + "\n" for e in entries),
    )
    return ["manifest"]


def replay_of(*calls):
    transcript = write("calls.jsonl", "\n".join(map(json.dumps, calls)))
    return ["replay", "--transcripts", transcript, "--server", write("s.json", one_tool({})), "--schema-only"]


def transcript_line(mebibytes):
    rows = [{"id": number, "city": "Oslo"} for number in range(10**6, 10**6 + mebibytes * MIB // 33)]
    return replay_of({"name": "t", "arguments": {}}, {"name": "t", "arguments": {"p": rows}})


def transcript_names(count):
    return replay_of(*({"name": f"t{number or ''}", "arguments": {}} for number in range(count)))


def settings(mebibytes):
    rules = [f"Bash(run job {number:09}:*)" for number in range(mebibytes * MIB // 28)]
    write(".claude/settings.json", {"permissions": {"allow": rules, "deny": ["mcp__s__gone"]}})
    return ["audit", ".", "--server", "s", "--to", write("s.json", one_tool({}))]


# The maker of a command, a size within the limit with its exit code, and one past it with its code and words.
LIMITS = {
    "A tool list, 64 MiB": (tool_list, 63, 1, 65, 2, "64 MiB"),
    "A server's message, 64 MiB": (message, 63, 0, 65, 2, "64 MiB"),
    "JSON nesting, 200": (json_nesting, 199, 0, 202, 2, "200 levels"),
    "Schema nesting, 64": (schema_nesting, 63, 1, 66, 1, "undecided"),
    "Pages, 20,000": (pages, 20_000, 0, 20_001, 2, "20,000"),
    "mcpver.toml, 1 MiB": (config, 1_020, 0, 1_030, 2, "1 MiB"),
    "A transcript's line, 64 MiB": (transcript_line, 63, 0, 65, 2, "64 MiB"),
    "Names in transcripts, 10,000": (transcript_names, 10_000, 1, 10_001, 2, "10,000"),
    "A client's settings, 16 MiB": (settings, 15, 1, 17, 2, "16 MiB"),
}


def in_a_new_folder(work):
    """The folder also stands in for the user's own, so that no real client's files are read or written."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = str(Path(folder, "home"))
        return work()


def print_commands():
    for job in JOBS:
        usual, tenfold = (in_a_new_folder(partial(time_job, job, count)) for count in (100, 1_000))
        for name in usual:
            print(f"| {name} | {usual[name]} | {tenfold[name]} |", flush=True)


def print_limits():
    for name, (make, within, code, past, past_code, words) in LIMITS.items():
        sides = (lambda: expect(code, make(within)), lambda: expect(past_code, make(past), words))  # noqa: B023
        print(f"| {name} | {' | '.join(map(in_a_new_folder, sides))} |", flush=True)


TABLES = {"commands": print_commands, "limits": print_limits}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=TABLES, help="default: both")
    table = parser.parse_args().table
    # The embedding model stays where it was downloaded.
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    for name in list(os.environ):
        if name.startswith(USER_FOLDER_PREFIXES):
            del os.environ[name]
    for name in [table] if table else TABLES:
        TABLES[name]()


if __name__ == "__main__":
    main()
