"""The middleware, which runs the runtime inside a Python server. `mcpver.install` attaches it."""
