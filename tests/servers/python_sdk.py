"""One small server on any of three Python SDKs: python_sdk.py mcp1|mcp2|fastmcp TRANSPORT [PORT]."""

import sys

sdk, transport, *port = sys.argv[1:]
address = {"host": "127.0.0.1", "port": int(port[0])} if port else {}
INSTRUCTIONS = "Track parcels."

if sdk == "mcp1":
    from mcp.server.fastmcp import FastMCP

    server, address = FastMCP("depot", INSTRUCTIONS, **address), {}
elif sdk == "mcp2":
    from mcp.server import MCPServer

    server = MCPServer("depot", instructions=INSTRUCTIONS)
else:
    from fastmcp import FastMCP

    server = FastMCP("depot", instructions=INSTRUCTIONS)


@server.tool()
def track(parcel_id: str, detailed: bool = False) -> str:
    """Show where a parcel is."""
    return parcel_id


@server.prompt()
def claim(parcel_id: str) -> str:
    return f"Draft a claim for {parcel_id}."


@server.resource("depot://rates")
def rates() -> str:
    return "1 EUR"


@server.resource("depot://labels/{parcel_id}")
def label(parcel_id: str) -> str:
    return parcel_id


server.run(transport=transport, **address)
