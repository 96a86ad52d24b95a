"""The use cases around `mcpver.lock`: lock, status, accept and upgrade."""
