"""The values that a server writes into its definitions, and that differ from one machine or day to the next."""

import re
from collections.abc import Callable, Collection
from functools import cached_property

from mcpver.support.json_value import Json

# A time zone, a date, or an absolute path.
_VARYING = (
    r"""((?<![\w/])(?:(?:Africa|America|Antarctica|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific|US)"""
    r"""(?:/[\w+-]+)+|UTC\b)|\b\d{4}-\d\d-\d\d\b|(?<![\w/:.])(?:/|[A-Za-z]:\\)[^\s"'`,;()<>]*[^\s"'`,;()<>.:])"""
)


class LocalValues:
    """This machine's time zone, date and folders.

    A definition that differs from the approved one only by naming these counts as the same. They are found
    here and not taken from the server, so no text of the server's own gets in this way.
    """

    def __init__(self, find_values: Callable[[], Collection[str]]) -> None:
        """`find_values` is called only once a definition differs."""
        self._find_values = find_values

    def adapt(self, approved: Json, offered: Json) -> Json:
        """Gives the approved definition, with a local value wherever the offered one has it in place of another."""
        if isinstance(approved, dict) and isinstance(offered, dict):
            return {key: self.adapt(value, offered.get(key)) for key, value in approved.items()}
        if isinstance(approved, list) and isinstance(offered, list) and len(approved) == len(offered):
            return list(map(self.adapt, approved, offered))
        if isinstance(approved, str) and isinstance(offered, str) and approved != offered:
            return self._adapt_text(approved, offered)
        return approved

    @cached_property
    def _values(self) -> Collection[str]:
        return self._find_values()

    def _adapt_text(self, approved: str, offered: str) -> str:
        # The values are at the odd positions.
        parts, offered_parts = re.split(_VARYING, approved), re.split(_VARYING, offered)
        if len(parts) != len(offered_parts):
            return approved
        for position in range(1, len(parts), 2):
            if offered_parts[position] in self._values:
                parts[position] = offered_parts[position]
        return "".join(parts)
