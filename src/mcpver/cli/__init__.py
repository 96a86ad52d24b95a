"""Parses arguments, calls one workflow, sets the exit code."""
