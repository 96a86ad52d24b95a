"""Builds witnesses: example calls and results that prove that a schema change breaks a caller."""
