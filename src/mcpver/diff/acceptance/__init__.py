"""Checks whether clients take a definition at all. tests/test_client_acceptance.py asks the real ones."""
