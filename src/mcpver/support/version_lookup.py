"""Finds the release that a user means among the recorded versions."""

from collections.abc import Collection

from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names
from mcpver.support.version import Version

_MAX_SHOWN_VERSIONS = 10


def find_recorded_version(written: str, recorded: Collection[str]) -> str | None:
    """Gives the recorded version that `written` means. A version can be spelled in several ways."""
    if written in recorded:
        return written
    wanted = Version.find(written)
    if not wanted:
        return None
    return next((version for version in recorded if Version.parse(version).identity == wanted.identity), None)


def require_recorded_version(written: str, recorded: Collection[str]) -> str:
    """As `find_recorded_version`, but raises McpverError if there is no such release."""
    if version := find_recorded_version(written, recorded):
        return version
    shown = join_names(sorted(recorded, key=Version.parse, reverse=True), _MAX_SHOWN_VERSIONS)
    raise McpverError(f"there is no release {Version.parse(written).text} (recorded: {shown or 'none'})")
