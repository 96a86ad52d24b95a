"""Chooses where a new migration goes in mcpver.toml, so that two branches seldom insert at one place.

Git merges two insertions only if an unchanged line stands between them. So the entries are kept in the order of
their names, and `init` writes a heading for each name, which is such a line from the start.
"""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mcpver.migrations.declarations import Migration

# Any other name could end its comment, or mislead a reader, and gets no heading.
_PLAIN_NAME = r"[A-Za-z0-9_./-]{1,128}"
_HEADING = re.compile(rf"(?m)^# --- ({_PLAIN_NAME}) ---[ \t]*$")
_SERVER_HEADER = re.compile(r"(?m)^\[server\]")
_AFTER_EVERY_NAME = chr(sys.maxunicode)
_NEXT_STATEMENT = re.compile(r"(?m)^[ \t]*([^#\s])")


class _Landmark(NamedTuple):
    """The start of a heading or an entry, and the name that it is for."""

    offset: int
    name: str


def format_headings(names: Iterable[str]) -> str:
    """Writes a heading for each of these tools or prompts."""
    return "".join(f"# --- {name} ---\n" for name in sorted(set(names)) if re.fullmatch(_PLAIN_NAME, name))


def find_entry_headers(text: str, table: str) -> list[int]:
    """Gives the offset of each `[[table]]` line."""
    return [match.start() for match in re.finditer(rf"(?m)^[ \t]*\[\[\s*{table}\s*\]\]", text)]


def find_place(text: str, tables: Mapping[str, Sequence[Migration]], name: str) -> int:
    """Gives the offset for a new entry: after all that is there for its name, or else in alphabetical order."""
    landmarks = [_Landmark(match.start(), match[1]) for match in _HEADING.finditer(text)]
    if landmarks and (server := _SERVER_HEADER.search(text, landmarks[-1].offset)):
        landmarks.append(_Landmark(server.start(), _AFTER_EVERY_NAME))
    for table, entries in tables.items():
        for offset, entry in zip(find_entry_headers(text, table), entries, strict=False):
            landmarks.append(_Landmark(offset, entry.key.name))
    landmarks.sort()
    if own := [landmark for landmark in landmarks if landmark.name == name]:
        later = [landmark for landmark in landmarks if landmark.offset > own[-1].offset]
    else:
        later = [landmark for landmark in landmarks if landmark.name > name]
    for landmark in later:
        # A key that follows belongs to the table above, and a new table would take it over.
        statement = _NEXT_STATEMENT.search(text, landmark.offset)
        is_before_key = statement is not None and statement[1] != "["
        if not is_before_key and not any(_is_before_sub_table(text, landmark.offset, one) for one in tables):
            return _include_comments(text, landmark.offset)
    return len(text)


def _is_before_sub_table(text: str, offset: int, table: str) -> bool:
    """Tells whether a header such as `[rename.params]` follows, which belongs to an entry further up."""
    header = re.compile(rf"(?m)^[ \t]*\[\[?\s*{table}\s*([.\]])").search(text, offset)
    return header is not None and header[1] == "."


def _include_comments(text: str, offset: int) -> int:
    """Moves back from an entry to the start of the comments right above it, which belong to it."""
    if _HEADING.match(text, offset):
        return offset
    while offset:
        start = text.rfind("\n", 0, offset - 1) + 1
        line = text[start : offset - 1]
        # A line with three quotes may be the last of a multi-line string.
        if not line.lstrip().startswith("#") or _HEADING.match(line) or re.search("'''|\"\"\"", line):
            break
        offset = start
    return offset
