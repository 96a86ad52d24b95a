"""Calls one tool with the official client: call.py TOOL [NAME=VALUE ...] -- COMMAND ARGS."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters


async def main(words):
    split = words.index("--")
    (tool, *pairs), (program, *arguments) = words[:split], words[split + 1 :]
    async with Client(StdioServerParameters(command=program, args=arguments, env=dict(os.environ))) as client:
        result = await client.call_tool(tool, dict(pair.split("=", 1) for pair in pairs))
    for block in result.content:
        print(block.text)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
