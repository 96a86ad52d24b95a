"""Writes findings as text, Markdown, JSON and the formats of CI systems."""
