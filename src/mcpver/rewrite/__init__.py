"""Rewrites MCP messages so that old calls keep working. It does no I/O, and runs the plans of `migrations`.

A `NameView` (view.py) holds the names that one group of callers sees, each with its plan. aliases.py,
surfaces.py and pins/ build views from a manifest, and the `Rewriter` (rewriter.py) applies a view to each
request and its reply. servability.py says what of a manifest cannot be served.
"""
