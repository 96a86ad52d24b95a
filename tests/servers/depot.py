"""A server after many renames, on any of three SDKs: depot.py mcp1|mcp2|fastmcp OPTIONS [PORT].

OPTIONS is JSON. With a `manifest`, it holds the arguments of mcpver.install.
"""

import json
import sys
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

sdk, options, *port = sys.argv[1:]
options = json.loads(options)
address = {"host": "127.0.0.1", "port": int(port[0])} if port else {}
INSTRUCTIONS = "Start with find_parcels, then book_slot."

if sdk == "mcp1":
    from mcp.server.fastmcp import FastMCP

    server, address = FastMCP("depot", INSTRUCTIONS, log_level="ERROR", **address), {}
elif sdk == "mcp2":
    from mcp.server import MCPServer

    server = MCPServer("depot", instructions=INSTRUCTIONS, log_level="ERROR")
else:
    from fastmcp import FastMCP

    server = FastMCP("depot", instructions=INSTRUCTIONS)
    address |= {"show_banner": False, "log_level": "ERROR"}

if "manifest" in options:
    import mcpver

    mcpver.install(server, options.pop("manifest"), **options)


class Seen(BaseModel):
    """Closed, so that a strict client would refuse a notice in it."""

    model_config = ConfigDict(extra="forbid")
    tool: str
    arguments: dict


class Line(BaseModel):
    code: str


def seen(tool, **arguments):
    return Seen(tool=tool, arguments={name: value for name, value in arguments.items() if value is not None})


@server.tool()
def parcel_action(
    method: Literal["get", "label", "destroy"],
    parcel_id: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Parcel"})],
) -> Seen:
    """Do something with a parcel, as method says."""
    return seen("parcel_action", method=method, parcel_id=parcel_id)


@server.tool()
def find_parcels(
    sender_id: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Sender"})],
    lines: list[Line] | None = None,
    offset: int | None = None,
) -> Seen:
    """List the parcels of a sender_id."""
    return seen(
        "find_parcels",
        sender_id=sender_id,
        lines=lines and [line.model_dump() for line in lines],
        offset=offset,
    )


@server.tool()
def cancel_parcel(parcel_id: str) -> Seen:
    """Stop a delivery."""
    return seen("cancel_parcel", parcel_id=parcel_id)


@server.tool()
def quote(weight: int) -> Seen:
    """Price a delivery."""
    return seen("quote", weight=weight)


@server.tool()
def quote_v2(grams: int) -> Seen:
    """Price a delivery, with tax."""
    return seen("quote_v2", grams=grams)


@server.tool()
def book_slot(owner: str) -> Seen:
    """Reserve a courier."""
    return seen("book_slot", owner=owner)


@server.prompt()
def draft_claim(parcel_id: str) -> str:
    """Claim for a lost parcel."""
    return f"Draft a claim for {parcel_id}."


server.run(transport="streamable-http" if port else "stdio", **address)
