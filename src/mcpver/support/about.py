"""The version of mcpver itself."""

__version__ = "0.1.0"
