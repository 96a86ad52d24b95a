"""The MCP client: connects to a server over stdio or HTTP, reads its lists, and calls its tools.

The `*_connection` modules carry bytes, and the proxy uses them too. A `Channel` adds parsing, a
`ClientSession` matches replies to requests, and `Handshake`, `Capture` and `ToolCaller` work on a session.
"""
