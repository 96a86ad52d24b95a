"""The same service after a tidy-up that looked harmless. With a port as its argument, it speaks HTTP."""

import sys
from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("parcels", version="1.1.0")
READS = ToolAnnotations(read_only_hint=True)


class Parcel(BaseModel):
    id: str
    status: Literal["sent", "delivered", "lost"]


@server.tool(annotations=READS)
def track_parcel(
    parcel_id: Annotated[str, Field(description="The parcel's tracking number, e.g. 'PX-1042'.")],
) -> Parcel:
    """Show where a parcel is now."""
    return Parcel(id=parcel_id, status="sent")


@server.tool(annotations=READS)
def find_parcels(
    sender_id: str, limit: Annotated[int, Field(ge=1, le=50)] = 20, offset: int = 0
) -> list[str]:
    """List the tracking numbers of a sender's parcels, newest first."""
    return [f"PX-{number}" for number in range(1042, 1045)][offset : offset + limit]


@server.tool()
def insure_parcel(
    parcel_id: str, value: Annotated[int, Field(description="The insured value, in cents.")]
) -> str:
    """Insure a parcel against loss."""
    return f"{parcel_id} is insured for ${value / 100:.2f}"


if __name__ == "__main__":
    if port := sys.argv[1:]:
        server.run("streamable-http", port=int(port[0]))
    else:
        server.run()
