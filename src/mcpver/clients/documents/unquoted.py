"""Finds where text that has lost its quotes and escapes stands in its file."""

from mcpver.support.documents.node import Node


def align_text(source: str, string: Node) -> list[int]:
    """Give the offset in `source` of each character of a string's value.

    Unquoting mostly deletes characters, so each one is taken to be the next of its kind. White space, which YAML
    folds and JSON escapes, gets the offset of the place where it was expected.
    """
    offsets = []
    position = string.start
    for char in string.text:
        found = -1 if char.isspace() else source.find(char, position, string.end)
        offsets.append(max(found, position))
        position = max(found + 1, position)
    return offsets


def relocate_nodes(root: Node, offsets: list[int]) -> None:
    """Move nodes that were parsed from unquoted text to their places in the file."""
    nodes = list(root.walk())
    spans = {node.entry_span for node in nodes if node.entry_span is not None}
    keys = [node.key for node in nodes if node.key is not None]
    for located in (*nodes, *keys):
        located.start, located.end = offsets[located.start], offsets[located.end - 1] + 1
    for span in spans:
        span.start, span.end = offsets[span.start], offsets[span.end - 1] + 1
