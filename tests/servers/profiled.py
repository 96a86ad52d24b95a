"""A server of the official SDK with toolsets and a read-only mode: profiled.py FILE [--admin].

FILE maps the name of each tool to its traits: "writes", "admin", "fails", and "leaks", which lists a writing
tool in the read-only mode too. READ_ONLY turns that mode on, and MANIFEST names migrations to serve.
"""

import json
import os
import sys
from pathlib import Path

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("parcels", log_level="ERROR", instructions=os.environ.get("GREETING"))


def add_tool(name, traits):
    def run(parcel_id: str) -> str:
        if "fails" in traits:
            raise RuntimeError("The database is gone")
        return f"{name} {parcel_id}"

    run.__name__ = name
    hints = ToolAnnotations(read_only_hint="writes" not in traits)
    server.add_tool(run, description=f"Runs {name}.", annotations=hints, structured_output=False)


for tool_name, tool_traits in json.loads(Path(sys.argv[1]).read_text()).items():
    needs_admin = "admin" in tool_traits and "--admin" not in sys.argv
    needs_writes = "writes" in tool_traits and "leaks" not in tool_traits and "READ_ONLY" in os.environ
    if not needs_admin and not needs_writes:
        add_tool(tool_name, tool_traits)

if os.environ.get("MANIFEST"):
    import mcpver

    mcpver.install(server, os.environ["MANIFEST"], usage_db=False)
server.run()
