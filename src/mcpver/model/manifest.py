"""The portable form of a server's versions and migrations."""

from datetime import date

from msgspec import Struct

from mcpver.model.config import Surface
from mcpver.model.json_value import JsonObject
from mcpver.model.migration import Migrations

FORMAT = 1


class ManifestTool(Struct, frozen=True, omit_defaults=True):
    """A tool that the server lists. Its `version` is its own; `since` is a version of the server."""

    name: str
    version: str
    since: str
    deprecated: bool
    sunset_date: date | None = None
    replacement: str | None = None
    changelog: str = ""


class Manifest(Struct, frozen=True, kw_only=True):
    """An MCP server's version manifest. `definitions` has the last one of each renamed tool and prompt."""

    format: int = FORMAT
    name: str
    version: str
    # Oldest first.
    releases: tuple[str, ...]
    tools: tuple[ManifestTool, ...]
    migrations: Migrations
    definitions: dict[str, dict[str, JsonObject]]
    surfaces: dict[str, Surface]
