"""Repairs stale rules by adding the new names to the text of a file, and shows that as a patch."""
