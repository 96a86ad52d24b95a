"""Finds the migrations that do not fit the server. `validate_migrations` runs these checks."""
