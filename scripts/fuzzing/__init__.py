"""The targets of scripts/fuzz.py. Each takes a random generator, tries one case, and raises if that fails."""
