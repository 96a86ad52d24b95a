"""The official client of either major version: python_client.py CALLS (URL | COMMAND ARGS). Prints the results."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager

import mcp

calls, program, *arguments = sys.argv[1:]
is_url = program.startswith("http")
server = (
    program if is_url else mcp.StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
)


@asynccontextmanager
async def first_version():
    from mcp.client.streamable_http import streamable_http_client

    transport = streamable_http_client(server) if is_url else mcp.stdio_client(server)
    async with transport as streams, mcp.ClientSession(*streams[:2]) as session:
        await session.initialize()
        yield session


async def main():
    async with mcp.Client(server) if hasattr(mcp, "Client") else first_version() as client:
        # From the list it learns the output schemas that it validates against.
        await client.list_tools()
        results = [await client.call_tool(name, given) for name, given in json.loads(calls)]
    print(
        json.dumps([result.model_dump(mode="json", by_alias=True, exclude_none=True) for result in results])
    )


asyncio.run(main())
