"""The version of mcpver itself, and how it names itself to servers."""

__version__ = "0.1.0"
USER_AGENT = f"mcpver/{__version__}"
