"""The names that one group of callers sees, and what a call by each name does."""

from msgspec import Struct

from mcpver.rewrite.arguments import MoveLevels
from mcpver.rewrite.notices import Notice
from mcpver.rewrite.usage_counts import UsageKey
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import JsonObject


class OldParameter(Struct, frozen=True):
    """What a caller who sends a renamed parameter is told."""

    notice: Notice | None = None
    # Set once it is retired.
    refusal: str = ""


class ViewEntry(Struct, frozen=True, kw_only=True):
    """A tool or prompt name that callers may send, and how its calls are forwarded."""

    kind: str
    name: str
    # The server's name for it.
    target: str
    # A rename has replaced this name.
    is_old: bool = False
    # The target has a deprecation.
    is_deprecated: bool = False
    is_listed: bool = False
    # What every call is told in place of being forwarded.
    refusal: str = ""
    notices: tuple[Notice, ...] = ()
    moves: MoveLevels = ()
    fixed_arguments: JsonObject = {}
    old_parameters: dict[str, OldParameter] = {}
    # Listed in place of the target's description and parameters.
    old_definition: JsonObject | None = None
    # The output schema that callers of this name may still hold has room for a notice.
    has_open_output: bool = False
    # Under a pin: the caller's parameters, those of them that are not listed, and names that came later.
    parameters: frozenset[str] | None = None
    unlisted_parameters: frozenset[str] = frozenset()
    newer_parameters: frozenset[str] = frozenset()
    # Under a pin: the server's parameters that were added since.
    hidden_paths: tuple[FieldPath, ...] = ()

    @property
    def old_name(self) -> str:
        """The name under which a call counts as deprecated use. It is empty for a current name."""
        if self.is_old:
            return self.name
        return self.target if self.is_deprecated else ""


class NameView:
    """The names that one group of callers sees: the current ones, a pinned release's or a customer's.

    A name without an entry passes untouched, unless the view is a pin.
    """

    def __init__(
        self,
        entries: list[ViewEntry],
        title: str = "the current names",
        *,
        pin: str | None = None,
        shown_names: dict[str, str] | None = None,
        hides_names: bool = False,
    ) -> None:
        self.title, self.pin = title, pin
        # True for a pin and a surface, which must keep their callers from some of the server's names.
        self.hides_names = hides_names
        # The server's names of tools, with those that stand for them in descriptions.
        self.shown_names = shown_names or {}
        self.entries = {(entry.kind, entry.name): entry for entry in entries}
        self.targets = {entry.target for entry in entries}
        self._listed: dict[tuple[str, str], list[ViewEntry]] = {}
        for entry in self.entries.values():
            if entry.is_listed:
                self._listed.setdefault((entry.kind, entry.target), []).append(entry)

    def listed_for(self, kind: str, target: str) -> list[ViewEntry]:
        """Returns the entries that a list shows for one of the server's own names."""
        return self._listed.get((kind, target), [])

    def watched(self) -> list[UsageKey]:
        """Lists each deprecated name and parameter whose calls this view counts."""
        keys = []
        for entry in self.entries.values():
            if entry.old_name:
                keys.append(UsageKey(entry.kind, entry.target, entry.old_name))
            for old_parameter in entry.old_parameters:
                keys.append(UsageKey(entry.kind, entry.target, entry.old_name, old_parameter))
        return keys
