"""The names that one audience sees, and what a call by each of them does."""

from msgspec import Struct

from mcpver.rewrite.arguments import MoveLevels, Steps
from mcpver.rewrite.notices import Notice
from mcpver.rewrite.usage_counts import UsageKey
from mcpver.support.json_value import JsonObject


class OldParameter(Struct, frozen=True):
    notice: Notice | None = None
    # Set once it is retired.
    refusal: str = ""


class ViewEntry(Struct, frozen=True, kw_only=True):
    """A name that callers may send."""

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
    constants: JsonObject = {}
    old_parameters: dict[str, OldParameter] = {}
    # Listed in place of the target's description and parameters.
    former: JsonObject | None = None
    # The output schema that callers of this name may still hold has room for a notice.
    has_open_output: bool = False
    # Under a pin: the caller's parameters, those of them that are not listed, and names that came later.
    parameters: frozenset[str] | None = None
    unlisted_parameters: frozenset[str] = frozenset()
    newer_parameters: frozenset[str] = frozenset()
    # Under a pin: the server's parameters that were added since.
    withheld: tuple[Steps, ...] = ()

    @property
    def old_name(self) -> str:
        return self.name if self.is_old else self.target if self.is_deprecated else ""


class NameView:
    """A name without an entry passes untouched, unless the view is a pin."""

    def __init__(
        self,
        entries: list[ViewEntry],
        title: str = "the current names",
        *,
        pin: str | None = None,
        words: dict[str, str] | None = None,
        hides_names: bool = False,
    ) -> None:
        self.title, self.pin = title, pin
        # True for a pin and a surface, which must keep their callers from some of the server's names.
        self.hides_names = hides_names
        # The server's names of tools, with those that stand for them in descriptions.
        self.words = words or {}
        self.entries = {(entry.kind, entry.name): entry for entry in entries}
        self.targets = {entry.target for entry in entries}
        self._listed: dict[tuple[str, str], list[ViewEntry]] = {}
        for entry in self.entries.values():
            if entry.is_listed:
                self._listed.setdefault((entry.kind, entry.target), []).append(entry)

    def listed_for(self, kind: str, target: str) -> list[ViewEntry]:
        return self._listed.get((kind, target), [])

    def watched(self) -> list[UsageKey]:
        """Each deprecated name and parameter whose calls this view counts."""
        uses = []
        for entry in self.entries.values():
            own = UsageKey(entry.kind, entry.target, entry.old_name)
            uses += [own] * bool(entry.old_name)
            uses += [UsageKey(entry.kind, entry.target, entry.old_name, old) for old in entry.old_parameters]
        return uses
