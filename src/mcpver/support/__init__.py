"""Helpers that know nothing of MCP: JSON, TOML, field paths, secrets, versions and errors."""
