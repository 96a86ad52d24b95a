"""Where counts go when nobody says."""

import os
from pathlib import Path


def default_database() -> Path:
    if given := os.environ.get("MCPVER_USAGE_DB"):
        return Path(given)
    from platformdirs import user_state_path

    return user_state_path("mcpver", appauthor=False) / "usage.db"
