"""The use case of `mcpver deprecate`: declares that a tool will end."""

from datetime import date

from mcpver.app.migrating.entries import declare
from mcpver.app.project import Project
from mcpver.migrations.declarations import Deprecation, Migration


def deprecate(
    project: Project, tool: str, *, replacement: str | None, sunset: date | None, since: str | None
) -> Migration:
    """Declares a deprecation, or updates the tool's existing one. Returns the entry as it was written."""
    return declare(project, Deprecation(tool, replacement, sunset=sunset, since=since))
