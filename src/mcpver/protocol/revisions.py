"""The revisions of MCP that mcpver speaks.

A legacy client opens a session with `initialize`. A modern client has no session, and describes itself
in the `_meta` of every request.
"""

MODERN_REVISION = "2026-07-28"
LEGACY_REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
NEWEST_LEGACY_REVISION = LEGACY_REVISIONS[0]

# The request that asks a modern server what it supports. A legacy server does not know it.
DISCOVER = "server/discover"
HANDSHAKE_METHODS = ("initialize", DISCOVER)
