"""Runs recorded calls again, and compares what comes back."""
