"""Reads the syntaxes that clients keep rules in, with the place of every value."""
