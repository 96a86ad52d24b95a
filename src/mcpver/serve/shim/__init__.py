"""Generates the file that serves migrations inside a Node server."""
