"""Finds results that keep their shape and change their meaning.

Each observer watches one field. `observe` takes its old and new values in one call, and `conclude` returns a
finding only if ordinary changes to the data cannot explain what was seen.
"""
