"""Times one call: directly, and through a bare relay, the proxy (aliased and counted) and FastMCP's proxy."""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters
from proxy_rig import BARE_RELAY, ECHO, bare_client, cpu_seconds, listening, proxy_in, resident_mb

ROUNDS, CALLS_IN_A_ROUND = 60, 25
AIOHTTP_RELAY = [sys.executable, str(Path(__file__).with_name("aiohttp_relay.py"))]


@asynccontextmanager
async def official_client(target):
    server = target if isinstance(target, str) else StdioServerParameters(command=target[0], args=target[1:])
    async with Client(server) as client:
        await client.list_tools()

        async def call(name, arguments):
            return (await client.call_tool(name, arguments)).content[0].text

        yield call, None


async def compare(title, connect, targets):
    """In short alternating rounds, so that a busy moment falls on all of them. The first round warms up."""
    times = {name: [] for name in targets}
    async with AsyncExitStack() as stack:
        calls = {
            name: (await stack.enter_async_context(connect(target)))[0] for name, target in targets.items()
        }
        for _ in range(ROUNDS + 1):
            for name, call in calls.items():
                request = ("say", {"words": "hi"}) if name == "mcpver" else ("echo", {"text": "hi"})
                for _ in range(CALLS_IN_A_ROUND):
                    start = time.perf_counter()
                    assert await call(*request) == "hi"
                    times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(seconds[CALLS_IN_A_ROUND:]) for name, seconds in times.items()}
    cells = [f"{name} {1000 * s:.2f} ms ({s / medians['direct']:.2f})" for name, s in medians.items()]
    print(f"{title:24}", *cells, sep="  ")


async def main(folder, *, with_fastmcp):
    proxy = proxy_in(folder)
    stdio = {"direct": ECHO, "relay": [*BARE_RELAY, *ECHO], "mcpver": [*proxy, "--", *ECHO]}
    starts = []
    for _ in range(5):
        async with bare_client(stdio["mcpver"]) as (call, pid):
            await call("say", {"words": "hi"})
            cpu = cpu_seconds(pid)
            # Until the first counts are written.
            await asyncio.sleep(1.5)
            starts.append((cpu, resident_mb(pid)))
    cpu, resident = map(statistics.median, zip(*starts, strict=True))
    print(f"to the first reply: {cpu:.3f} s of CPU; resident: {resident:.0f} MB")
    with ExitStack() as stack:
        url, _ = stack.enter_context(listening(ECHO))
        fronts = {
            "relay": [*BARE_RELAY, url],
            "aiohttp alone": [*AIOHTTP_RELAY, url],
            "mcpver": [*proxy, url, "--listen"],
        }
        if with_fastmcp:
            stdio["FastMCP"] = [*ECHO, "--behind", "stdio"]
            fronts["FastMCP"] = [*ECHO, "--behind", url]
        http = {"direct": url} | {
            name: stack.enter_context(listening(one))[0] for name, one in fronts.items()
        }
        for name, connect in (("official client", official_client), ("bare client", bare_client)):
            await compare(f"stdio, {name}", connect, stdio)
            await compare(f"HTTP, {name}", connect, http)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--no-fastmcp", action="store_true", help="skip its proxy, which takes most of the time"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), with_fastmcp=not options.no_fastmcp))
