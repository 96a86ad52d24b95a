"""What changed between two JSON Schemas, for a caller. Knows nothing of MCP."""
