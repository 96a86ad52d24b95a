"""A parcel service, as first released."""

from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("parcels", version="1.0.0")
READS = ToolAnnotations(read_only_hint=True)


class Parcel(BaseModel):
    id: str
    status: Literal["sent", "delivered"]


@server.tool(annotations=READS)
def get_parcel(
    id: Annotated[str, Field(description="The parcel's tracking number, e.g. 'PX-1042'.")],
) -> Parcel:
    """Show where a parcel is now."""
    return Parcel(id=id, status="sent")


@server.tool(annotations=READS)
def find_parcels(sender_id: str, limit: Annotated[int, Field(ge=1, le=100)] = 20) -> list[str]:
    """List the tracking numbers of a sender's parcels, newest first."""
    return [f"PX-{number}" for number in range(1042, 1045)][:limit]


@server.tool()
def insure_parcel(
    parcel_id: str, value: Annotated[int, Field(description="The insured value, in dollars.")]
) -> str:
    """Insure a parcel against loss."""
    return f"{parcel_id} is insured for ${value}"


if __name__ == "__main__":
    server.run()
