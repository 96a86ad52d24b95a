"""A stdio server on the official SDK: echoing.py SCRIPT. It lists the script's tools, and echoes each call."""

import asyncio
import json
import sys
from pathlib import Path

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server


async def list_tools(context, params):
    return types.ListToolsResult.model_validate(json.loads(Path(sys.argv[1]).read_text()))


async def call_tool(context, params):
    return types.CallToolResult(content=[types.TextContent(text=json.dumps([params.name, params.arguments]))])


async def main():
    server = Server("echoing", version="1", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


asyncio.run(main())
