"""Finds the line on which a key, a table or an item of a list stands in valid TOML."""

import re
from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

from mcpver.support.documents.node import NOTHING, Node, UnreadableDocumentError
from mcpver.support.documents.toml import TomlReader

# The keys and list positions that lead to a value.
TomlKeyPath = tuple[str | int, ...]


class _ScannedToml(NamedTuple):
    root: Node
    header_offsets: dict[Node, int]
    line_break_offsets: list[int]


def find_toml_line(text: str, path: TomlKeyPath) -> int:
    """Give the line of a value. If the file does not have it, give that of the closest value above it."""
    scanned = _scan_toml(text)
    node = scanned.root
    for step in path:
        child = _find_child(node, step)
        if not child:
            break
        node = child
    offset = scanned.header_offsets.get(node, node.start)
    return bisect_left(scanned.line_break_offsets, offset) + 1


def _find_child(node: Node, step: str | int) -> Node:
    if isinstance(step, str):
        return node[step]
    return node.items()[step] if 0 <= step < len(node.items()) else NOTHING


@lru_cache(maxsize=2)
def _scan_toml(text: str) -> _ScannedToml:
    reader = TomlReader(text)
    try:
        root = reader.read_document()
    except UnreadableDocumentError:
        # It is nested too deep to scan. Every value is then reported on the first line.
        root = NOTHING
    return _ScannedToml(root, reader.header_offsets, [found.start() for found in re.finditer("\n", text)])
