"""Rewrites MCP messages so that old tool and parameter names keep working. It does no I/O.

A `NameView` (view.py) holds the names that one group of callers sees. aliases.py and pins.py build views
from a manifest, and the `Rewriter` (rewriter.py) applies a view to each request and its reply.
"""
