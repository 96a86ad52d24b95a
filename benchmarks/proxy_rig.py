"""What the proxy's benchmarks share: its processes, and clients that cost next to nothing. Linux only."""

import asyncio
import itertools
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import aiohttp
import msgspec

ECHO = [sys.executable, str(Path(__file__).with_name("echo_server.py"))]
BARE_RELAY = [sys.executable, str(Path(__file__).with_name("bare_relay.py"))]
MODERN = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
}
CONFIG = """
[server]
name = "echo"

[[rename]]
from = "say"
to = "echo"
params = { words = "text" }
mode = "listed"
sunset = 2099-01-01
"""
os.environ["FASTMCP_CHECK_FOR_UPDATES"] = "off"


def proxy_in(folder):
    (folder / "mcpver.toml").write_text(CONFIG)
    options = ["--config", str(folder / "mcpver.toml"), "--usage-db", str(folder / "usage.db")]
    return [sys.executable, "-m", "mcpver", "proxy", *options]


def resident_mb(pid, field="VmRSS"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def cpu_seconds(pid):
    return (
        sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


@contextmanager
def listening(command):
    """`command` takes a port last. Gives its URL and process id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [*command, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}/mcp", process.pid
        finally:
            process.kill()


def encode_request(number, method, params):
    message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params | {"_meta": META}}
    return msgspec.json.encode(message)


@asynccontextmanager
async def bare_client(target):
    """`target` is a command or a URL. Gives the function that calls a tool, and any child's process id."""
    async with bare_connection(target) as (request, pid):

        async def call(name, arguments):
            return (await request("tools/call", {"name": name, "arguments": arguments}))["content"][0]["text"]

        yield call, pid


def bare_connection(target):
    """As `bare_client`, but its function takes any method and params, and gives the whole result."""
    return connect_to_url(target) if isinstance(target, str) else connect_to_command(target)


@asynccontextmanager
async def connect_to_url(url):
    numbers = itertools.count()
    accept = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    headers = {**accept, "MCP-Protocol-Version": MODERN}
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=1)
    async with aiohttp.ClientSession(headers=headers, connector=connector) as session:

        async def post(method, params):
            repeated = {"Mcp-Method": method}
            if "name" in params:
                repeated["Mcp-Name"] = params["name"]
            body = encode_request(next(numbers), method, params)
            async with session.post(url, data=body, headers=repeated) as response:
                text = await response.read()
            return msgspec.json.decode(text[text.index(b"{") :])["result"]

        yield post, None


@asynccontextmanager
async def connect_to_command(command):
    numbers, pipe, waiting = itertools.count(), asyncio.subprocess.PIPE, {}
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, limit=2**27)

    async def read():
        while line := await process.stdout.readline():
            reply = msgspec.json.decode(line)
            waiting.pop(reply["id"]).set_result(reply)

    async def write(method, params):
        number = next(numbers)
        reply = waiting[number] = asyncio.get_running_loop().create_future()
        process.stdin.write(encode_request(number, method, params) + b"\n")
        return (await reply)["result"]

    reading = asyncio.create_task(read())
    try:
        yield write, process.pid
    finally:
        process.stdin.close()
        await process.wait()
        await reading
