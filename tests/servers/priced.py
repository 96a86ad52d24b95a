"""A server of either official SDK that gives prices in cents. It speaks HTTP if it is given a port."""

import argparse

from pydantic import BaseModel

import mcpver

try:
    from mcp.server import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer

parser = argparse.ArgumentParser()
parser.add_argument("--manifest")
parser.add_argument("--pin")
parser.add_argument("port", nargs="?", type=int)
options = parser.parse_args()
server = MCPServer("shop", log_level="ERROR")


class Total(BaseModel):
    cents: int
    currency: str


@server.tool()
def total(cents: int, skus: str) -> Total:
    """Multiplies a price in cents by the number of items."""
    return Total(cents=cents * len(skus.split(",")), currency="usd")


if options.manifest:
    mcpver.install(server, options.manifest, pin=options.pin, usage_db=False)
if options.port:
    server.run(transport="streamable-http", host="127.0.0.1", port=options.port)
else:
    server.run()
