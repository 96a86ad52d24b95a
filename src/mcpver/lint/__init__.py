"""Finds the designs in one contract that break easily. Nothing here reads or writes a file."""
