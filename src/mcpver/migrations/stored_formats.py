"""Chooses the format number of a manifest or a release, so that an older mcpver refuses only what it cannot serve."""

import re

from mcpver.migrations.declarations import Migration, Migrations, NameChange, ParameterChange

FIRST_FORMAT = 1
NEWEST_FORMAT = 2
_STAR_OR_QUOTED_STEP = re.compile(r'(?:^|\.)(?:"|\*(?:$|[.\[]))')


def choose_format(migrations: Migrations) -> int:
    """Gives the lowest format that can hold these migrations."""
    return FIRST_FORMAT if all(map(fits_first_format, migrations.entries())) else NEWEST_FORMAT


def fits_first_format(entry: Migration) -> bool:
    """Tells whether a reader that knows only format 1 would understand this migration."""
    if entry.key.table in ("convert", "remove"):
        return False
    if isinstance(entry, NameChange) and (entry.when or entry.family or entry.is_family):
        return False
    return not any(_STAR_OR_QUOTED_STEP.search(path) for path in list_renamed_paths(entry))


def list_renamed_paths(entry: Migration) -> list[str]:
    """Lists the old and new paths that a rename of a tool or of a parameter mentions."""
    if isinstance(entry, NameChange):
        return [*entry.params, *entry.params.values(), *entry.constants]
    if isinstance(entry, ParameterChange):
        return [entry.old, entry.new]
    return []
