"""A server of the official SDK whose contract is computed when it starts: unstable_server.py [WHAT...].

Each start adds a line to starts.log in the working folder.
"""

import sys
import time
import uuid
from pathlib import Path

from mcp.server import MCPServer

chosen = sys.argv[1:]
with Path("starts.log").open("a") as log:
    log.write("started\n")
session = uuid.uuid4().hex if "random" in chosen else "shared"
clock = time.strftime("%H:%M:%S") if "clock" in chosen else "noon"
limit = 50 if "changed" in chosen else 10
server = MCPServer("tracker", instructions=f"The index was built at {clock}.", log_level="ERROR")


@server.tool()
def search(session: str = session, limit: int = limit) -> None:
    """Finds issues."""


server.run()
