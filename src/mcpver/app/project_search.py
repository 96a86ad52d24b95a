"""Tells whether a command has a project, without loading what reads one."""

from mcpver.config.tables import FILE_NAME
from mcpver.sources.settings import SourceSettings
from mcpver.storage.files import find_nearest_file


def has_project(settings: SourceSettings) -> bool:
    """Whether a project is named, or is in this folder or above."""
    return bool(settings.config or find_nearest_file(FILE_NAME))
