"""Reads and edits the files that configure mcpver: mcpver.toml and the manifest."""
