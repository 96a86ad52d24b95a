"""Contracts on disk."""
