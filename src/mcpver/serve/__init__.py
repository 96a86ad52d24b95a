"""Serves migrations to live callers: as a proxy in front of a server, or as middleware inside it."""
