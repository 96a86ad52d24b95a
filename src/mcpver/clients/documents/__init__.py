"""Reads YAML, code and lists inside strings, with the place of every value. JSON and TOML are in support."""
