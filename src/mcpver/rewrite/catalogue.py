"""What the server lists to one caller. Callers may get different lists, so a call is routed by its caller's own."""

from msgspec import Struct

from mcpver.migrations.history import schema_of
from mcpver.protocol.contract import TOOLS
from mcpver.protocol.meta_keys import ADDED
from mcpver.protocol.output_notice import has_room_for_notice
from mcpver.rewrite.published import INFO_TOOL
from mcpver.rewrite.schema_checks import SchemaCheck, find_schema_check
from mcpver.rewrite.view import NameView
from mcpver.support.json_value import Json, as_object


class ListedDefinition(Struct, frozen=True):
    """The part of a definition that routing needs. It is small, because one is kept for each caller."""

    parameters: frozenset[str] = frozenset()
    has_room_for_notice: bool = False
    # The server serves its migrations itself, and this is one of its aliases.
    is_alias: bool = False
    # Callers who are listed the same schema share its check.
    input: SchemaCheck | None = None
    output: SchemaCheck | None = None


_UNLISTED = ListedDefinition()


class Catalogue:
    """The tools and prompts that the server has listed to one caller."""

    def __init__(self, view: NameView) -> None:
        self._view = view
        # By kind and name. Only the names that matter to the view are here.
        self.listed: dict[tuple[str, str], ListedDefinition] = {}
        # Old names that the server still lists. Its own tool wins over an alias, as it does in the gate.
        self.shadowed: set[tuple[str, str]] = set()
        # By kind: how many changes the server had announced when its whole list was read.
        self.read_at: dict[str, int] = {}
        # The kinds of which the server lists anything at all.
        self.listed_kinds: set[str] = set()
        # The whole definitions of the tools that show which profile the caller is in.
        self.varying_tools: dict[str, Json] = {}

    def _clear(self, kind: str) -> None:
        self.listed = {key: listed for key, listed in self.listed.items() if key[0] != kind}
        self.shadowed = {key for key in self.shadowed if key[0] != kind}
        self.read_at.pop(kind, None)
        self.listed_kinds.discard(kind)
        if kind == "tool":
            self.varying_tools = {}

    def note(self, kind: str, definitions: list[Json], *, is_first: bool) -> None:
        """Takes in one page of a list. The first page replaces what was known."""
        if is_first:
            self._clear(kind)
        if definitions:
            self.listed_kinds.add(kind)
        view = self._view
        for definition in definitions:
            name = TOOLS.name_of(definition)
            entry = view.entries.get((kind, name))
            if not (entry or name in view.targets or name == INFO_TOOL["name"]):
                continue
            input_schema = schema_of(kind, definition)
            self.listed[kind, name] = ListedDefinition(
                frozenset(as_object(as_object(input_schema).get("properties"))),
                has_room_for_notice(definition.get("outputSchema")),
                ADDED in as_object(definition.get("_meta")),
                find_schema_check(input_schema),
                find_schema_check(definition.get("outputSchema")),
            )
            if kind == "tool" and name in view.varying_tools:
                self.varying_tools[name] = definition
            if entry and entry.is_old and not view.pin:
                self.shadowed.add((kind, name))

    def find(self, kind: str, name: str) -> ListedDefinition:
        """Returns what is known of a name, or an empty definition if it is not listed."""
        return self.listed.get((kind, name)) or _UNLISTED

    def has_own_old_name(self, kind: str, name: str) -> bool:
        """Whether the server still has a real tool or prompt, and not an alias, under this old name."""
        return (kind, name) in self.shadowed and not self.listed[kind, name].is_alias
