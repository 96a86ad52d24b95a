"""Compares what each client decides about the old tools and the new ones, and finds the stale rules."""
