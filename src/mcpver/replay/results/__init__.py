"""Compares recorded results with new ones, and turns the differences into findings."""
