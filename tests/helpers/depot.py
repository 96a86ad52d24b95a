"""The project of servers/depot.py: 1.0.0 as a file, and the migrations that lead from it to the server."""

import json
import sys

from helpers.build import INTEGER, STRING, record, tool
from helpers.project import Project
from helpers.running import SERVERS, installed

FIRST = [
    tool("get_parcel", "Show where a parcel is now.", record("id", id=STRING)),
    tool("get_label", "Print a parcel's label.", record("id", id=STRING)),
    tool("drop_parcel", "Stop a delivery.", record("id", id=STRING)),
    tool(
        "find_parcels",
        "List a sender's parcels.",
        record("client_ref", client_ref=STRING, lines={"type": "array", "items": record("sku", sku=STRING)}),
    ),
    tool("quote", "Price a delivery.", record("weight", weight=INTEGER)),
    tool("book_slot", "Reserve a courier.", record("owner", owner=STRING)),
]
MIGRATIONS = """
[[rename]]
from = "get_parcel"
to = "parcel_action"
params = { id = "parcel_id" }
set = { method = "get" }
mode = "forward"
sunset = 2027-06-01

[[rename]]
from = "fetchParcel"
to = "get_parcel"
params = { ref = "id" }
mode = "forward"
since = "0.9.0"
sunset = 2027-06-01

[[rename]]
from = "get_label"
to = "parcel_action"
params = { id = "parcel_id" }
set = { method = "label" }
mode = "listed"
sunset = 2027-06-01

[[rename]]
from = "drop_parcel"
to = "cancel_parcel"
params = { id = "parcel_id" }
mode = "error"

[[rename]]
kind = "prompt"
from = "claim"
to = "draft_claim"
params = { id = "parcel_id" }
mode = "listed"
sunset = 2027-06-01

[[rename_param]]
tool = "find_parcels"
from = "client_ref"
to = "sender_id"
sunset = 2027-07-01

[[rename_param]]
tool = "find_parcels"
from = "lines[].sku"
to = "code"
sunset = 2027-07-01

[[deprecate]]
tool = "quote"
replacement = "quote_v2"
sunset = 2027-08-01

[surface.acme]
tools = { book_slot = "book_delivery" }
params.book_slot = { owner = "driver" }
"""


def depot(sdk="mcp2", **options):
    python = installed("mcp1/bin/python") if sdk == "mcp1" else sys.executable
    return [python, str(SERVERS / "depot.py"), sdk, json.dumps(options, default=str)]


def released_depot(folder):
    """At 2.0.0, with its manifest in manifest.json."""
    claim = {"name": "claim", "description": "Claim.", "arguments": [{"name": "id", "required": True}]}
    project = Project.started(folder, *FIRST, prompts=[claim])
    project.add(MIGRATIONS)
    project.ok("snapshot", "-o", "tools.json", "--", *depot())
    project.ok("approve", "--all", "--reason", "Planned")
    project.ok("release", "2.0.0")
    project.ok("manifest", "-o", "manifest.json")
    return project
