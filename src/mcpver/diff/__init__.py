"""Compares two contracts, and gives findings. Nothing here reads or writes a file."""
