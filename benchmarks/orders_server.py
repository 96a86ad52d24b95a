"""An `mcp` 2 server whose tools take and give orders: orders_server.py TOOLS [--manifest FILE] [PORT].

Each result is built once, so that a call costs only what the SDK does. With a manifest it has the middleware.
"""

import argparse
import asyncio
import gc
import json
import random
from functools import cache
from pathlib import Path

import mcp_types
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

import mcpver

CITIES = ("Lisboa", "Zürich", "Oslo", "São Paulo", "Leeds")


@cache
def make_orders(count):
    """Each is about 450 bytes of JSON."""
    chance = random.Random(count)
    return [
        {
            "id": f"ord-{chance.getrandbits(48):012x}",
            "placed": f"2026-0{chance.randint(1, 9)}-0{chance.randint(1, 9)}T10:00:00Z",
            "status": chance.choice(("open", "paid", "sent")),
            "note": 'Ring twice, and ask for "the office".\nLeave nothing outside.',
            "customer": {
                "name": f"Customer {number}",
                "address": {"street": f"{number} Harbour Road", "city": chance.choice(CITIES)},
            },
            "lines": [
                {
                    "sku": f"SKU-{chance.randrange(10**5):05}",
                    "quantity": chance.randint(1, 9),
                    "price": chance.randrange(10**4) / 100,
                    "tags": ["boxed", "fragile"],
                }
                for _ in range(3)
            ],
        }
        for number in range(count)
    ]


@cache
def build_result(count):
    value = {"orders": make_orders(count)}
    text = mcp_types.TextContent(type="text", text=json.dumps(value))
    result = mcp_types.CallToolResult(content=[text], structured_content=value)
    # Collections that walk the SDK and the kept results would fall on some calls, and not on others.
    gc.freeze()
    return result


def build_server(path):
    listing = mcp_types.ListToolsResult.model_validate(json.loads(path.read_text()))
    schemas = {tool.name: tool.input_schema for tool in listing.tools}

    async def list_tools(context, params):
        return listing

    async def call_tool(context, params):
        return build_result(params.arguments["limit"])

    return Server(
        "orders", on_list_tools=list_tools, on_call_tool=call_tool, get_tool_input_schema=schemas.get
    )


async def serve_stdio(server):
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--manifest", type=Path)
    parser.add_argument("port", type=int, nargs="?")
    options = parser.parse_intermixed_args()
    server = build_server(options.tools)
    if options.manifest:
        mcpver.install(server, options.manifest)
    if options.port:
        uvicorn.run(server.streamable_http_app(), port=options.port, log_level="error")
    else:
        asyncio.run(serve_stdio(server))


if __name__ == "__main__":
    main()
