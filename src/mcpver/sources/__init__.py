"""A SOURCE becomes a contract."""
