"""Counts calls, and says from the counts what is safe to retire."""
