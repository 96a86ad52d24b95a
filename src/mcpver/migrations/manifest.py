"""The portable form of a server's versions and migrations."""

from datetime import date
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from mcpver.migrations.declarations import Migrations
from mcpver.migrations.history import History
from mcpver.migrations.stored_formats import FIRST_FORMAT
from mcpver.migrations.surface import Surface
from mcpver.support.json_value import JsonObject

if TYPE_CHECKING:
    from mcpver.migrations.planner import Planner


class ManifestTool(Struct, frozen=True, omit_defaults=True):
    """A tool that the server lists. Its `version` is its own; `since` is a version of the server."""

    name: str
    version: str
    since: str
    deprecated: bool
    sunset_date: date | None = None
    replacement: str | None = None
    changelog: str = ""


class Signature(Struct, frozen=True, omit_defaults=True):
    """The parameters of a tool or prompt. A nested one reads `fields[].ref`."""

    params: tuple[str, ...] = ()
    # Those that their object cannot do without.
    required: tuple[str, ...] = ()


# By kind and name. Null is a name that ended.
SignatureChanges: TypeAlias = dict[str, dict[str, Signature | None]]


T = TypeVar("T")


class ManifestProfile(Struct, frozen=True, kw_only=True):
    """A profile's own `names` and `history`, of just the tools that it has ever defined in its own way."""

    names: dict[str, SignatureChanges] = {}
    history: dict[str, dict[str, dict[str, JsonObject | None]]] = {}

    @property
    def tools(self) -> set[str]:
        return {name for changes in self.history.values() for name in changes.get("tool", {})}


class Manifest(Struct, frozen=True, kw_only=True):
    """An MCP server's version manifest. `definitions` has the last one of each renamed tool and prompt."""

    format: int = FIRST_FORMAT
    name: str
    version: str
    # Only in what a runtime publishes: the caller gets `version` under a pin, and so sees no migrations.
    pinned: bool | UnsetType = UNSET
    # Oldest first.
    releases: tuple[str, ...]
    tools: tuple[ManifestTool, ...]
    migrations: Migrations
    definitions: dict[str, dict[str, JsonObject]]
    surfaces: dict[str, Surface] = {}
    # For pins: by release, oldest first, how its names differ from those of the one before.
    names: dict[str, SignatureChanges] = {}
    # The deprecated tools, and those with a renamed parameter, whose output schema has always allowed a notice.
    open_outputs: tuple[str, ...] | UnsetType = UNSET
    # By release, oldest first, then by kind and name: the definitions that changed. Null is a name that ended.
    history: dict[str, dict[str, dict[str, JsonObject | None]]] = {}
    # Only the profiles that define some tool in their own way.
    profiles: dict[str, ManifestProfile] | UnsetType = UNSET

    def for_profile(self, name: str) -> "Manifest":
        """Gives the manifest with the definitions that one of its `profiles` has."""
        profile = (self.profiles or {})[name]
        return replace(
            self,
            names=_replace_tools(self.names, profile.names, profile.tools),
            history=_replace_tools(self.history, profile.history, profile.tools),
            profiles=UNSET,
        )

    def list_shared_definitions(self, kind: str) -> dict[str, JsonObject]:
        """Gives those of `definitions` that every profile had alike, and that any caller may therefore see."""
        profiles = (self.profiles or {}).values() if kind == "tool" else ()
        varying = {name for profile in profiles for name in profile.tools}
        return {name: old for name, old in self.definitions.get(kind, {}).items() if name not in varying}

    def planner(self, kind: str) -> "Planner":
        """Builds the planner for the calls of tools, or of prompts."""
        # A guard has no manifest, and starts faster without the steps.
        from mcpver.migrations.planner import Planner

        history = History(self.releases, self.history, self.definitions)
        return Planner(self.migrations, kind, self.served_names(kind), history)

    def served_names(self, kind: str) -> set[str]:
        """Names the tools or prompts that the server lists. A manifest without a history knows no prompts."""
        if kind == "tool":
            return {tool.name for tool in self.tools}
        if self.names:
            return set(self.signatures(kind))
        latest: dict[str, JsonObject | None] = {}
        for changes in self.history.values():
            latest |= changes.get(kind, {})
        # This history may end before the latest renames.
        renamed = {entry.old for entry in self.migrations.rename if entry.kind == kind and not entry.when}
        return {name for name, definition in latest.items() if definition is not None} - renamed

    def has_open_output(self, kind: str, name: str) -> bool:
        """Tells whether a deprecation notice may go into this tool's `structuredContent`."""
        return kind == "tool" and name in (self.open_outputs or ())

    def signatures(self, kind: str, release: str | None = None) -> dict[str, Signature]:
        """Gives the parameters of each tool or prompt at a release. The default is the latest state."""
        known: dict[str, Signature | None] = {}
        for version, changes in self.names.items():
            known |= changes.get(kind, {})
            if version == release:
                break
        return {name: signature for name, signature in known.items() if signature is not None}


def _replace_tools(
    shared: dict[str, dict[str, dict[str, T]]], own: dict[str, dict[str, dict[str, T]]], tools: set[str]
) -> dict[str, dict[str, dict[str, T]]]:
    """Gives each release's `shared` changes, with those of these tools taken from `own`."""
    merged = {}
    for release, changes in shared.items():
        kept = {name: change for name, change in changes.get("tool", {}).items() if name not in tools}
        merged[release] = changes | {"tool": kept | own.get(release, {}).get("tool", {})}
    return merged
