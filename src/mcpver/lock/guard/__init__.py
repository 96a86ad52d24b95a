"""Serves a server as it was approved. `Guard` takes the place of the proxy's rewriter."""
