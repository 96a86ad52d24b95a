"""Turns a SOURCE, as a user writes it, into a contract: from a file, a release, a package or a running server."""
