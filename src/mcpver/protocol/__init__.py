"""What MCP itself defines, without any I/O: JSON-RPC, revisions, headers, `_meta` keys and the contract."""
