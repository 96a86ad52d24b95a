"""What the lists that passed by have shown of the server."""

from mcpver.model.contract import TOOLS
from mcpver.model.json_value import Json, JsonObject, as_object
from mcpver.model.marks import ADDED
from mcpver.model.recent import Recent
from mcpver.rewrite.headers import annotated
from mcpver.rewrite.view import View

_MAX_NAMES = 20_000


class Catalogue:
    def __init__(self, view: View) -> None:
        self._view = view
        # By kind and name, the input schema. A prompt has an empty one.
        self.schemas: Recent[tuple[str, str], JsonObject] = Recent(_MAX_NAMES)
        # The targets of aliases whose schemas have asked for headers.
        self.mirroring: set[str] = set()
        self._targets = {entry.target for entry in view.entries.values()}
        # Old names that the server still lists. Its own tool wins over an alias, as it does in the gate.
        self.shadowed: set[tuple[str, str]] = set()

    def note(self, kind: str, page: list[Json], *, is_first: bool) -> list[str]:
        """Gives the old names that are newly found to be the server's own."""
        before = self.shadowed
        shadowed = {key for key in before if key[0] != kind or not is_first}
        surprises = []
        for definition in page:
            if name := TOOLS.name_of(definition):
                self.schemas.store((kind, name), as_object(definition.get("inputSchema")))
                if name in self._targets and any(annotated(definition.get("inputSchema"))):
                    self.mirroring.add(name)
                entry = self._view.entries.get((kind, name))
                if entry and entry.is_old and not self._view.pin:
                    shadowed.add((kind, name))
                    is_an_alias = ADDED in as_object(definition.get("_meta"))
                    surprises += [name] * ((kind, name) not in before and not is_an_alias)
        self.shadowed = shadowed
        return surprises

    def forget(self) -> None:
        self.schemas.clear()
        self.shadowed = set()
