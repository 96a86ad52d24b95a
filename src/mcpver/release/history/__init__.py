"""Describes releases to users, as release notes and as a timeline of each tool."""
