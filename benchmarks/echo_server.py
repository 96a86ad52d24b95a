"""A trivial `mcp` 2 server, or FastMCP's proxy in front of one: echo_server.py [--behind TARGET] [PORT]."""

import sys

words = sys.argv[1:]
address = {"host": "127.0.0.1", "port": int(words.pop())} if words and words[-1].isdecimal() else {}

if words:
    from fastmcp.client.transports import StdioTransport
    from fastmcp.server import create_proxy

    server = create_proxy(words[1] if address else StdioTransport(sys.executable, [__file__]))
    address |= {"show_banner": False, "log_level": "ERROR"}
else:
    from mcp.server import MCPServer

    server = MCPServer("echo", log_level="ERROR")

    @server.tool(structured_output=False)
    async def echo(text: str, times: int = 1) -> str:
        return text * times


server.run(transport="streamable-http" if "port" in address else "stdio", **address)
