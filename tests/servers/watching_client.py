"""The official client of either major version: watching_client.py (URL | COMMAND ARGS).

It prints the names of the tools, waits idly for `list_changed`, and prints them again.
"""

import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack

import mcp

program, *arguments = sys.argv[1:]
is_url = program.startswith("http")
server = (
    program if is_url else mcp.StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
)


async def print_tools(client):
    print(json.dumps([tool.name for tool in (await client.list_tools()).tools]), flush=True)


async def watch_with_first_version():
    from mcp.client.streamable_http import streamable_http_client

    changed = asyncio.Event()

    async def on_message(message):
        if isinstance(getattr(message, "root", None), mcp.types.ToolListChangedNotification):
            changed.set()

    async with AsyncExitStack() as stack:
        transport = streamable_http_client(server) if is_url else mcp.stdio_client(server)
        streams = await stack.enter_async_context(transport)
        session = await stack.enter_async_context(mcp.ClientSession(*streams[:2], message_handler=on_message))
        await session.initialize()
        await print_tools(session)
        await changed.wait()
        await print_tools(session)


async def watch_with_second_version():
    async with mcp.Client(server) as client, client.listen(tools_list_changed=True) as subscription:
        await print_tools(client)
        await anext(subscription)
        await print_tools(client)


asyncio.run(watch_with_second_version() if hasattr(mcp, "Client") else watch_with_first_version())
