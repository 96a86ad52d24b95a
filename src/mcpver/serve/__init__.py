"""The proxy and the middleware: thin shells around the rewriter."""
