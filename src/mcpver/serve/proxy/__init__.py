"""The proxy, which relays messages between a client and any MCP server, over stdio or HTTP."""
