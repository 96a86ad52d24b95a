"""Designs that break easily, found in one contract. Pure."""
