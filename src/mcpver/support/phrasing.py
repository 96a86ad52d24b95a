"""Small helpers that put values, counts and lists into a message."""

import json
from collections.abc import Sequence

from mcpver.support.json_value import Json


def shorten(text: str, width: int) -> str:
    """Cuts a text to at most `width` characters, with an ellipsis where something is missing."""
    return text if len(text) <= width else text[: width - 1] + "…"


def show_value(value: Json, width: int = 60) -> str:
    """Writes a value as JSON, short enough for a message."""
    return shorten(json.dumps(value, ensure_ascii=False), width)


def plural(count: int, noun: str) -> str:
    """Writes a count with its noun: "1 tool", "1,200 tools"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def join_names(names: Sequence[str], most: int = 6) -> str:
    """Joins names with commas. A long list is cut after `most`, and ends in "and 12 more"."""
    if len(names) > most + 1:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return ", ".join(names)
