"""Checks whether clients accept a definition at all.

tests/diff/test_client_acceptance.py compares these checks with the real clients.
"""
