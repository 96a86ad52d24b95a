"""What became of each tool, as far as a permission rule can tell."""

from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.clients.policy import ClientTool
from mcpver.diff.renames.profile import ToolProfile
from mcpver.migrations.declarations import Migrations
from mcpver.support.json_value import JsonObject

# For `aliased`, the tool is also served under an old name, which a rule on the new name misses.
ToolRelation: TypeAlias = Literal["kept", "renamed", "merged", "replaced", "aliased"]


class ManifestDeclarations(Struct, frozen=True):
    """What a manifest says about the server's tools."""

    migrations: Migrations = Migrations()
    # The last definitions of old names. Those that a server publishes are left out, as it could forge their hints.
    trusted_definitions: dict[str, JsonObject] = {}


class ToolPair(Struct, frozen=True, eq=False):
    """Two tools that a client should decide alike: an old one and its successor, or a tool and its alias."""

    old: ClientTool
    new: ClientTool
    relation: ToolRelation
    is_guess: bool = False
    # Whether `new` does not directly succeed a tool of the old version. That holds for a rename in an earlier
    # release, an alias and a replacement.
    is_indirect: bool = False
    # Whether the tool with the old name was split, so that the other tool is only one of its parts.
    is_split: bool = False
    # For an alias: calls by that name are forwarded, but it is not in the list of tools.
    is_unlisted: bool = False
    becomes_writable: bool = False
    # Why a grant on the old name may not be copied to the new one.
    no_grant_reason: str = ""


class ToolChanges(Struct, frozen=True):
    """The tools of both versions, and how they are related."""

    old_tools: list[ClientTool]
    new_tools: list[ClientTool]
    pairs: list[ToolPair]
    # The new tools that have no predecessor.
    added: list[ClientTool]
    # By name, for the tools of both versions. A tool that is in both has its new definition here.
    profiles: dict[str, ToolProfile]

    @property
    def callable_tools(self) -> list[ClientTool]:
        """The new tools, and the aliases that can be called although they are not listed."""
        return list(dict.fromkeys([*self.new_tools, *(pair.new for pair in self.pairs if pair.is_unlisted)]))

    def describe_tool(self, tool: ClientTool) -> ToolProfile:
        """Give the words of a tool's definition, or of its name alone if there is none."""
        return self.profiles.get(tool.name) or ToolProfile({"name": tool.name})
