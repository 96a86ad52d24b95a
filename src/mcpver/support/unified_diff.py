"""Finds the lines that differ between two versions of a file, and writes the header of a hunk."""

from typing import NamedTuple

# With this hint, the search starts narrow and widens, so that a few edits in a long file cost little.
_EXPECTED_CHANGED_LINES = 64


class LineEdit(NamedTuple):
    """A slice of the old lines, and the slice of the new lines that takes its place."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def list_line_edits(old: list[str], new: list[str]) -> list[LineEdit]:
    """List the edits in order. At least one unchanged line lies between any two."""
    # difflib takes minutes for a large JSON file, because so many of its lines are alike.
    from rapidfuzz.distance import Levenshtein

    edits: list[LineEdit] = []
    for step in Levenshtein.opcodes(old, new, score_hint=_EXPECTED_CHANGED_LINES):
        if step.tag == "equal":
            continue
        if edits and edits[-1].old_end == step.src_start:
            edits[-1] = edits[-1]._replace(old_end=step.src_end, new_end=step.dest_end)
        else:
            edits.append(LineEdit(step.src_start, step.src_end, step.dest_start, step.dest_end))
    return edits


def format_hunk_header(lines: LineEdit) -> str:
    """Write the `@@` line of a hunk that covers these lines."""
    old_range = _format_range(lines.old_start, lines.old_end)
    new_range = _format_range(lines.new_start, lines.new_end)
    return f"@@ -{old_range} +{new_range} @@"


def _format_range(start: int, end: int) -> str:
    # A unified diff counts lines from 1, but names an empty range by the line before it.
    first_line = start + 1 if end > start else start
    return f"{first_line},{end - start}"
