"""Finds the usage database when neither a flag nor mcpver.toml names one."""

import os
from pathlib import Path


def database_from_environment() -> Path | None:
    """Returns the database that MCPVER_USAGE_DB names, if it is set."""
    named = os.environ.get("MCPVER_USAGE_DB")
    return Path(named) if named else None


def default_database() -> Path:
    """Returns the database that the environment names, or else the one in the user's state folder."""
    if named := database_from_environment():
        return named
    from platformdirs import user_state_path

    return user_state_path("mcpver", appauthor=False) / "usage.db"
