"""Everything that mcpver knows about MCP clients: their files, servers, tool names, rules and limits.

`known` has a module for each client, and `limits` one for each provider's limits on a tool list. The other
modules are what those are built from, and the code that finds the clients' files.
"""
