"""Where counts go when nobody says."""

import os
from pathlib import Path


def database_from_environment() -> Path | None:
    named = os.environ.get("MCPVER_USAGE_DB")
    return Path(named) if named else None


def default_database() -> Path:
    if named := database_from_environment():
        return named
    from platformdirs import user_state_path

    return user_state_path("mcpver", appauthor=False) / "usage.db"
