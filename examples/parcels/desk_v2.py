"""The parcel desk with new forms for its values, a tool that is split, and one behind a dispatcher."""

from typing import Annotated, Any, Literal

from mcp.server import MCPServer
from pydantic import BaseModel, Field

server = MCPServer("desk", version="2.0.0")


class Quote(BaseModel):
    price_cents: int


@server.tool()
def search(
    tags: Annotated[str, Field(description="Comma-separated.")],
    order: Literal["ASC", "DESC"],
    timeout_ms: int,
) -> str:
    """Find parcels by their tags."""
    return f"searched for {tags} in order {order}, for at most {timeout_ms} ms"


@server.tool()
def insure(value: Annotated[float, Field(description="The value, in cents.")]) -> Quote:
    """Insure a parcel, and give the price."""
    return Quote(price_cents=round(value / 10))


@server.tool()
def add_label(label: str) -> str:
    """Add a label."""
    return f"added {label}"


@server.tool()
def remove_label(label: str) -> str:
    """Remove a label."""
    return f"removed {label}"


@server.tool()
def execute(name: Literal["print_slip"], arguments: dict[str, Any]) -> str:
    """Run a rarely used operation by its name."""
    return f"ran {name} on {arguments['parcel_id']}"


if __name__ == "__main__":
    server.run()
