"""Reads recorded calls from files, as a stream."""
