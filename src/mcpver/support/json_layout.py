"""Lays out indented JSON as Prettier does by default, so that a formatter in a repository leaves it alone."""

import json
import re
import textwrap
from unicodedata import combining, east_asian_width

from mcpver.support.json_value import Json, encode_json_file

_LINE_WIDTH = 80
_NUMBER = re.compile(r"-?\d[\d.eE+-]*,?")
_PADDED_EXPONENT = re.compile(r"e(?:\+|(-))0*(?=\d+,?$)", re.MULTILINE)
# A string cannot end a line with a bracket, so the ends of lines show the structure.
_OPENS_CONTAINER = ("[", "{")


def encode_laid_out_json(value: Json) -> bytes:
    """Encodes a value for a file that users commit."""
    return lay_out_json(encode_json_file(value).decode()).encode()


def lay_out_json(text: str) -> str:
    """Join the lists that fit on a line, and shorten exponents. `text` is JSON with one value on each line."""
    lines: list[str] = []
    openers = []
    for line in _PADDED_EXPONENT.sub(r"e\1", text).split("\n"):
        lines.append(line)
        if line.endswith(_OPENS_CONTAINER):
            openers.append(len(lines) - 1)
        elif line.lstrip().startswith("}"):
            openers.pop()
        elif line.lstrip().startswith("]"):
            start = openers.pop()
            lines[start:] = _lay_out_list(lines[start:])
    return "\n".join(lines)


def _lay_out_list(lines: list[str]) -> list[str]:
    opener, *item_lines, closer = lines
    items = [line.strip() for line in item_lines]
    if any(item.endswith(_OPENS_CONTAINER) for item in items):
        return lines
    joined = opener + " ".join(items) + closer.strip()
    if _measure_width(joined) <= _LINE_WIDTH and not _is_table(items):
        return [joined]
    if all(map(_NUMBER.fullmatch, items)):
        indent = item_lines[0].removesuffix(items[0])
        width = max(_LINE_WIDTH - len(indent), 1)
        rows = textwrap.wrap(" ".join(items), width, break_long_words=False, break_on_hyphens=False)
        return [opener, *(indent + row for row in rows), closer]
    return lines


def _is_table(items: list[str]) -> bool:
    """Tell whether a list has several lists of several values, which keep a line each."""
    return len(items) > 1 and all(
        item.startswith("[") and len(json.loads(item.removesuffix(","))) > 1 for item in items
    )


def _measure_width(line: str) -> int:
    if line.isascii():
        return len(line)
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in line if not combining(letter))
