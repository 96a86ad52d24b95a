"""100,000 calls with 100 in flight: through an alias, through conversions, and through the guard.

Each reply is checked against its own request. Results of 20 MB follow the aliased calls, which are also counted.
"""

import argparse
import asyncio
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from proxy_rig import ECHO, bare_client, listening, proxy_in, resident_mb

from mcpver.release.manifest.builder import encode_manifest

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from helpers.build import INTEGER, NUMBER, STRING, array, closed, record, tool
from helpers.serving import manifest_of

MCPVER = [sys.executable, "-m", "mcpver"]
MIRROR = [sys.executable, str(Path(__file__).with_name("mirror_server.py"))]
IN_FLIGHT = 100
LARGE_CALLS, LARGE_BYTES = 30, 20_000_000


async def send_calls(count, is_answered_rightly, pid):
    """Describes the replies, and the memory of the process `pid`."""
    numbers, wrong, memory, start = iter(range(count)), 0, [], time.monotonic()

    async def work():
        nonlocal wrong
        for number in numbers:
            is_right = await is_answered_rightly(number)
            wrong += not is_right
            if (number + 1) % (count // 10) == 0:
                memory.append(resident_mb(pid))

    await asyncio.gather(*(work() for _ in range(IN_FLIGHT)))
    return (
        f"{wrong} of {count:,} wrong, {count / (time.monotonic() - start):,.0f} a second; "
        f"{memory[0]:.1f} MB after a tenth, {memory[-1]:.1f} MB at the end"
    )


async def send_large_calls(call, pid):
    wrong, memory, times = 0, [], LARGE_BYTES // 4
    for number in range(LARGE_CALLS):
        mark = f"{number:04}"
        wrong += await call("say", {"words": mark, "times": times}) != mark * times
        memory.append(resident_mb(pid))
    await asyncio.sleep(2)
    third = LARGE_CALLS // 3
    return (
        f"{wrong} large results wrong, at most {max(memory[:third]):.0f} MB after the first {third}, "
        f"{max(memory[-third:]):.0f} MB after the last, peak {resident_mb(pid, 'VmHWM'):.0f} MB"
    )


async def load_alias(title, target, database, count, pid=None):
    async with bare_client(target) as (call, child):

        async def is_answered_rightly(number):
            return await call("say", {"words": str(number)}) == str(number)

        small = await send_calls(count, is_answered_rightly, pid or child)
        large = await send_large_calls(call, pid or child)
    with sqlite3.connect(database) as connection:
        [counted] = connection.execute("SELECT sum(calls) FROM calls WHERE old_name = 'say'").fetchone()
    database.unlink()
    print(f"alias, {title}: {small}; {large}; {counted:,} of {count + LARGE_CALLS:,} counted", flush=True)


async def load_aliases(folder, count):
    proxy, database = proxy_in(folder), folder / "usage.db"
    await load_alias("stdio", [*proxy, "--", *ECHO], database, count)
    with listening(ECHO) as (url, _):
        with listening([*proxy, url, "--listen"]) as (ours, pid):
            await load_alias("HTTP", ours, database, count, pid)
        await load_alias("stdio to HTTP", [*proxy, url], database, count)


def make_mirror(folder, *tools):
    """Gives the command of a server that lists these tools."""
    (folder / "tools.json").write_text(json.dumps(tools))
    return [*MIRROR, str(folder / "tools.json")]


async def load_conversions(folder, count):
    """Two arguments are converted on the way in and back on the way out. Every tenth call must be refused."""
    old_schema, new_schema = record(price=NUMBER, tags=array(STRING)), record(cents=INTEGER, tags=STRING)
    old = tool("pay", "", old_schema, outputSchema=old_schema)
    new = tool("charge", "", new_schema, outputSchema=new_schema)
    conversions = [
        {"tool": "pay", side: path, **operation}
        for side in ("param", "result")
        for path, operation in (("price", {"to": "cents", "scale": 100}), ("tags", {"cast": "join"}))
    ]
    rename = {"from": "pay", "to": "charge", "mode": "forward"}
    manifest = folder / "manifest.json"
    manifest.write_bytes(encode_manifest(manifest_of([old], [new], rename=[rename], convert=conversions)))
    proxy = [*MCPVER, "proxy", "--manifest", str(manifest), "--usage-db", str(folder / "converted.db")]
    async with bare_client([*proxy, "--", *make_mirror(folder, new)]) as (call, pid):

        async def is_answered_rightly(number):
            if number % 10 == 0:
                return (
                    "cents" not in (text := await call("pay", {"tags": [f"a,{number}"]})) and "tags " in text
                )
            arguments = {"price": number / 100, "tags": ["a", str(number)]}
            return json.loads(await call("pay", arguments)) == arguments

        print(f"conversions, stdio: {await send_calls(count, is_answered_rightly, pid)}", flush=True)


async def load_guard(title, target, count, pid=None):
    """Takes turns: an unchanged tool, a changed default, an unapproved parameter and an unknown name."""
    async with bare_client(target) as (call, child):

        async def is_answered_rightly(number):
            if number % 4 == 0:
                return json.loads(await call("same", {"n": number})) == {"n": number}
            if number % 4 == 1:
                return json.loads(await call("changed", {"n": number})) == {"n": number, "limit": 10}
            if number % 4 == 2:
                return "mcpver" in await call("changed", {"n": number, "force": "yes"})
            return "mcpver" in await call(f"unknown{number}", {})

        print(f"guard, {title}: {await send_calls(count, is_answered_rightly, pid or child)}", flush=True)


def lock_and_change_server(folder):
    """Gives the guard's command without a source, and the command of the changed server."""
    same = tool("same", "", record(n=INTEGER))
    approved = tool("changed", "", closed(n=INTEGER, limit={**INTEGER, "default": 10}))
    changed = tool("changed", "", closed(n=INTEGER, limit={**INTEGER, "default": 50}, force=STRING))
    options = ["--server", "mirror", "--lock", str(folder / "mcpver.lock")]
    make_mirror(folder, same, approved)
    subprocess.run(
        [*MCPVER, "lock", *options, "--source", "tools.json"], cwd=folder, check=True, capture_output=True
    )
    return [*MCPVER, "guard", *options], make_mirror(folder, same, changed)


async def load_stdio_guard(folder, count):
    guard, server = lock_and_change_server(folder)
    await load_guard("stdio", [*guard, "--", *server], count)


async def load_http_guard(folder, count):
    guard, server = lock_and_change_server(folder)
    with listening(server) as (url, _), listening([*guard, url, "--listen"]) as (ours, pid):
        await load_guard("HTTP", ours, count, pid)


LOADS = {
    "aliases": load_aliases,
    "conversions": load_conversions,
    "guard": load_stdio_guard,
    "http-guard": load_http_guard,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", nargs="?", type=int, default=100_000)
    parser.add_argument("--only", nargs="+", choices=LOADS, default=LOADS)
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["XDG_STATE_HOME"] = folder
            asyncio.run(LOADS[name](Path(folder), options.calls))


if __name__ == "__main__":
    main()
