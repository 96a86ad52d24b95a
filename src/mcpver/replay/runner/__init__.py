"""Decides which recorded calls may be executed, and sends them to the server."""
