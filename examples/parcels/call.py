"""Calls one tool with the official client: call.py TOOL [NAME=VALUE ...] -- COMMAND ARGS."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


def read_argument(pair):
    """A value is JSON if it can be, and otherwise text."""
    name, text = pair.split("=", 1)
    try:
        return name, json.loads(text)
    except ValueError:
        return name, text


async def main(words):
    split = words.index("--")
    (tool, *pairs), (program, *arguments) = words[:split], words[split + 1 :]
    async with Client(StdioServerParameters(command=program, args=arguments, env=dict(os.environ))) as client:
        result = await client.call_tool(tool, dict(map(read_argument, pairs)))
    for block in result.content:
        print(block.text)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
