"""Asks for each list that a file names, with the official client: list_client.py KEYS COMMAND ARGS.

Prints, for each list, why the client refused or dropped the definition, or "" if it took it.
"""

import asyncio
import json
import logging
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import mcp

logging.disable()
keys, program, *arguments = sys.argv[1:]
server = mcp.StdioServerParameters(command=program, args=arguments)
METHODS = {
    "tools": "list_tools",
    "prompts": "list_prompts",
    "resources": "list_resources",
    "resourceTemplates": "list_resource_templates",
}


@asynccontextmanager
async def connect_first_version():
    async with mcp.stdio_client(server) as streams, mcp.ClientSession(*streams) as session:
        await session.initialize()
        yield session


async def try_listing(client, key):
    try:
        result = await getattr(client, METHODS[key])()
    except Exception as error:
        return repr(error)
    return "" if result.model_dump(by_alias=True)[key] else "dropped"


async def main():
    async with mcp.Client(server) if hasattr(mcp, "Client") else connect_first_version() as client:
        print(json.dumps([await try_listing(client, key) for key in json.loads(Path(keys).read_text())]))


asyncio.run(main())
