"""Reads JSON with comments, and TOML, into nodes that know their place in the text."""
