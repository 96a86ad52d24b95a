"""What the lists of all callers have shown of the server. It serves headers and counts, and never routes a call."""

from mcpver.protocol.contract import TOOLS
from mcpver.protocol.http_headers import find_argument_headers
from mcpver.rewrite.view import NameView
from mcpver.support.json_value import Json, JsonObject, as_object
from mcpver.support.recent_cache import RecentCache

_MAX_NAMES = 20_000


class KnownSchemas:
    """The input schemas that the server has listed to any caller."""

    def __init__(self, view: NameView) -> None:
        self._view = view
        # By kind and name, the input schema. A prompt has an empty one.
        self.schemas: RecentCache[tuple[str, str], JsonObject] = RecentCache(_MAX_NAMES)
        # The targets of aliases whose schemas have asked for headers.
        self.tools_with_headers: set[str] = set()
        # How often the server has announced that a list changed.
        self.changes = 0

    def note(self, kind: str, page: list[Json]) -> None:
        """Takes in one page of a list."""
        for definition in page:
            if name := TOOLS.name_of(definition):
                self.schemas.store((kind, name), as_object(definition.get("inputSchema")))
                if name in self._view.targets and any(find_argument_headers(definition.get("inputSchema"))):
                    self.tools_with_headers.add(name)

    def forget(self) -> None:
        """Drops the schemas, after the server has announced that a list changed."""
        self.schemas.clear()
        self.changes += 1
