"""A parcel desk before its values change. docs/guides/conversions.md takes it to desk_v2.py."""

from typing import Annotated, Literal

from mcp.server import MCPServer
from pydantic import BaseModel, Field

server = MCPServer("desk", version="1.0.0")


class Quote(BaseModel):
    price: float


@server.tool()
def search(tags: list[str], order: Literal["asc", "desc"], timeout_seconds: int) -> str:
    """Find parcels by their tags."""
    return f"searched for {','.join(tags)} in order {order}, for at most {timeout_seconds} s"


@server.tool()
def insure(value: Annotated[float, Field(description="The value, in dollars.")]) -> Quote:
    """Insure a parcel, and give the price."""
    return Quote(price=round(value / 10, 2))


@server.tool()
def manage_label(action: Literal["add", "remove"], label: str) -> str:
    """Add a label, or remove one."""
    return f"added {label}" if action == "add" else f"removed {label}"


@server.tool()
def print_slip(parcel_id: str) -> str:
    """Print the packing slip of a parcel."""
    return f"printed {parcel_id}"


if __name__ == "__main__":
    server.run()
