"""Reads one JSON Schema into a normal form, and answers questions about it. Start at `document`."""
