"""The parcel service with richer results. An argument plants one change, which no schema or description shows.

drifting.py [status | date | cents | page | order | field]
"""

import sys
from datetime import UTC, date, datetime
from typing import Any
from uuid import uuid4

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

CHANGE = sys.argv[1] if len(sys.argv) > 1 else None
server = MCPServer("parcels", version="1.0.0")
READS = ToolAnnotations(read_only_hint=True)
RENAMED_STATUS = {"sent": "in_transit", "delivered": "closed"}
parcels = {}


def add(sender_id, status, due, price):
    parcel = {
        "id": f"PX-{uuid4().hex[:8]}",
        "sender_id": sender_id,
        "status": status,
        "due": due,
        "price": price,
    }
    parcels[parcel["id"]] = parcel
    return parcel


def shown(parcel):
    return {
        **parcel,
        "status": RENAMED_STATUS[parcel["status"]] if CHANGE == "status" else parcel["status"],
        "due": f"{parcel['due']}T00:00:00Z" if CHANGE == "date" else str(parcel["due"]),
        "price": round(parcel["price"] * 100) if CHANGE == "cents" else parcel["price"],
        **({} if CHANGE == "field" else {"carrier": "Swift Post"}),
        "checked_at": datetime.now(UTC).isoformat(),
    }


@server.tool(annotations=READS)
def get_parcel(id: str) -> dict[str, Any]:
    """Show where a parcel is now."""
    return shown(parcels[id])


@server.tool(annotations=READS)
def find_parcels(sender_id: str) -> dict[str, Any]:
    """List a sender's parcels."""
    own = [parcel for parcel in parcels.values() if parcel["sender_id"] == sender_id]
    own.sort(key=lambda parcel: parcel["due"], reverse=CHANGE != "order")
    return {"parcels": [shown(parcel) for parcel in own[: 5 if CHANGE == "page" else 10]]}


@server.tool()
def send_parcel(sender_id: str) -> dict[str, Any]:
    """Book a parcel, and charge the sender's card."""
    return shown(add(sender_id, "sent", date(2027, 3, 30), 7.5))


for day in range(1, 25):
    add(
        "acme" if day % 4 else "zenith",
        "delivered" if day < 16 else "sent",
        date(2027, 3, day),
        4.25 + day * 7 % 11,
    )

if __name__ == "__main__":
    server.run()
