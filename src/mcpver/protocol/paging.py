"""Follows the cursors of a list that comes in pages."""

from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, encode_json
from mcpver.support.phrasing import show_value


class EndlessListError(McpverError):
    """A server's pages go round in a circle, or there are too many of them."""


class Pager:
    """Says which page of one list to ask for next. The caller sends the requests."""

    def __init__(self, method: str, max_pages: int) -> None:
        self._method = method
        self._max_pages = max_pages
        self._seen_cursors: set[bytes] = set()

    def find_next_page(self, result: JsonObject) -> JsonObject | None:
        """Gives the parameters that ask for the page after `result`, or None if that was the last."""
        # An empty string is a real cursor.
        cursor = result.get("nextCursor")
        if cursor is None:
            return None
        if encode_json(cursor) in self._seen_cursors:
            raise self._make_error(f"repeats the cursor {show_value(cursor)}, so it never ends")
        self._seen_cursors.add(encode_json(cursor))
        if len(self._seen_cursors) >= self._max_pages:
            raise self._make_error(f"has more than the limit of {self._max_pages:,} pages")
        return {"cursor": cursor}

    def _make_error(self, problem: str) -> EndlessListError:
        return EndlessListError(f"{self._method} {problem}; fix the server's pagination")
