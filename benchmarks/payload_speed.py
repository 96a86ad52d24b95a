"""Times small and large messages through a bare relay, the middleware, the proxy and the guard.

Each figure is a median, as a multiple of the direct request's. Calls through the middleware and the proxy use an
alias, have a parameter renamed, get a notice and are counted. The guard is called for a tool that is as it was
approved, and for one that has changed, whose every argument it checks.
"""

import argparse
import asyncio
import gc
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple

from orders_server import make_orders
from proxy_rig import BARE_RELAY, bare_connection, listening
from speed import make_tools

from mcpver.release.manifest.builder import encode_manifest

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from helpers.build import INTEGER, NUMBER, STRING, array, record, tool
from helpers.serving import manifest_of

MCPVER = [sys.executable, "-m", "mcpver"]
SERVER = [sys.executable, str(Path(__file__).with_name("orders_server.py"))]
TRANSPORTS = ("stdio", "HTTP", "stdio-to-HTTP")
SECONDS_FOR_A_CASE, MIN_ROUNDS = 3, 15
ORDERS = array(
    record(
        "id",
        id=STRING,
        placed=STRING,
        status={**STRING, "enum": ["open", "paid", "sent"]},
        note=STRING,
        customer=record(name=STRING, address=record(street=STRING, city=STRING)),
        lines=array(record("sku", sku=STRING, quantity=INTEGER, price=NUMBER, tags=array(STRING))),
    )
)


class Case(NamedTuple):
    """A call with so many orders each way, or without them a request for the list."""

    title: str
    sent: int = 0
    received: int = 0


CASES_BY_TOOL_COUNT = {
    10: [
        Case("1 kB each way", sent=2, received=1),
        Case("arguments of 100 kB", sent=220, received=1),
        Case("result of 100 kB", sent=2, received=100),
        Case("result of 5 MB", sent=2, received=5_000),
        Case("list of 10 tools"),
    ],
    1_000: [Case("1 kB, 1,000 tools", sent=2, received=1), Case("list of 1,000 tools")],
}
# Each way to the server: what stands in front of it, the tool that is called, and the parameter for its orders.
WAYS = {
    "direct": ("direct", "save_orders", "orders"),
    "relay": ("relay", "save_orders", "orders"),
    "middleware": ("middleware", "put_orders", "items"),
    "proxy": ("proxy", "put_orders", "items"),
    "guard": ("guard", "save_orders", "orders"),
    "guard, changed": ("guard", "sync_orders", "orders"),
}


def make_order_tool(name, **parameters):
    return tool(
        name, "Stores orders.", record(limit=INTEGER, **parameters), outputSchema=record(orders=ORDERS)
    )


def write_project(folder, tool_count):
    """Writes the server's tools, a manifest in which one was renamed, and a lock since which one has changed."""
    others = make_tools(tool_count - 2)
    save, sync = (make_order_tool(name, orders=ORDERS) for name in ("save_orders", "sync_orders"))
    offered = [save, make_order_tool("sync_orders", orders=ORDERS, warehouse=STRING), *others]
    rename = {"from": "put_orders", "to": "save_orders", "mode": "listed", "params": {"items": "orders"}}
    manifest = manifest_of([make_order_tool("put_orders", items=ORDERS), *others], offered, rename=[rename])
    (folder / "manifest.json").write_bytes(encode_manifest(manifest))
    (folder / "tools.json").write_text(json.dumps({"tools": offered}))
    (folder / "approved.json").write_text(json.dumps({"tools": [save, sync, *others]}))
    lock = [*MCPVER, "lock", "--server", "orders", "--lock", "mcpver.lock", "--source", "approved.json"]
    subprocess.run(lock, cwd=folder, check=True, capture_output=True)


def start_targets(stack, folder, transport):
    """Gives the command or URL of the server, and of each thing that stands in front of it."""
    server, manifest = [*SERVER, str(folder / "tools.json")], ["--manifest", str(folder / "manifest.json")]
    servers = {"direct": server, "middleware": [*server, *manifest]}
    fronts = {
        "proxy": [*MCPVER, "proxy", *manifest],
        "guard": [*MCPVER, "guard", "--server", "orders", "--lock", str(folder / "mcpver.lock")],
    }
    if transport == "stdio":
        behind = {name: [*command, "--", *server] for name, command in fronts.items()}
        return servers | {"relay": [*BARE_RELAY, *server]} | behind

    def listen(command):
        return stack.enter_context(listening(command))[0]

    # Each has a server of its own, as on stdio. A shared one gets more requests, and so answers faster.
    if transport == "stdio-to-HTTP":
        behind = {name: [*command, listen(server)] for name, command in fronts.items()}
        return {"direct": listen(server)} | behind
    behind = {name: listen([*command, listen(server), "--listen"]) for name, command in fronts.items()}
    return {
        "direct": listen(server),
        "relay": listen([*BARE_RELAY, listen(server)]),
        "middleware": listen(servers["middleware"]),
    } | behind


async def time_request(request, case, name, parameter):
    arguments = {parameter: make_orders(case.sent), "limit": case.received}
    start = time.perf_counter()
    if case.sent:
        result = await request("tools/call", {"name": name, "arguments": arguments})
        assert len(result["structuredContent"]["orders"]) == case.received
    else:
        result = await request("tools/list", {})
        assert name in [listed["name"] for listed in result["tools"]]
    return time.perf_counter() - start


async def compare(title, case, connections):
    """Takes the ways in random turns, so that a busy moment falls on all of them. The first round warms up."""
    ways = {way: (connections[front], *call) for way, (front, *call) in WAYS.items() if front in connections}
    for request, *call in ways.values():
        await time_request(request, case, *call)
    times, deadline = {way: [] for way in ways}, time.monotonic() + SECONDS_FOR_A_CASE
    while len(times["direct"]) < MIN_ROUNDS or time.monotonic() < deadline:
        for way, (request, *call) in random.sample(list(ways.items()), len(ways)):
            times[way].append(await time_request(request, case, *call))
    direct = statistics.median(times.pop("direct"))
    cells = [f"{way} {statistics.median(seconds) / direct:.2f}" for way, seconds in times.items()]
    print(f"{title:36} direct {1000 * direct:6.2f} ms", *cells, sep="  ", flush=True)


async def main(transports):
    for tool_count, cases in CASES_BY_TOOL_COUNT.items():
        with tempfile.TemporaryDirectory() as scratch:
            os.environ.update(XDG_STATE_HOME=scratch, MCPVER_USAGE_DB=f"{scratch}/usage.db")
            write_project(Path(scratch), tool_count)
            for transport in transports:
                async with AsyncExitStack() as stack:
                    connections = {
                        front: (await stack.enter_async_context(bare_connection(target)))[0]
                        for front, target in start_targets(stack, Path(scratch), transport).items()
                    }
                    for case in cases:
                        await compare(f"{transport}, {case.title}", case, connections)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=TRANSPORTS, default=TRANSPORTS)
    # The client's garbage collector would pause some requests and not others.
    gc.disable()
    asyncio.run(main(parser.parse_args().only))
