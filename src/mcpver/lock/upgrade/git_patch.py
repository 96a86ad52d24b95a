"""Writes the changes of several files as one patch for `git apply`."""

import io
import json
import re
from collections.abc import Iterator, Sequence

from mcpver.support.unified_diff import LineEdit, format_hunk_header, list_line_edits

PATCH_START = "diff --git"
_NO_FINAL_LINE_BREAK = "\n\\ No newline at end of file\n"
_NEEDS_QUOTES = re.compile(r'["\\\t\n\r]')


def write_file_patch(path: str, before: str, after: str, context: int) -> str:
    """Write the patch of one file. `path` has forward slashes, and git needs a `context` of at least one line."""
    old_name, new_name = _quote(f"a/{path}"), _quote(f"b/{path}")
    old, new = _split_lines(before), _split_lines(after)
    lines = [f"{PATCH_START} {old_name} {new_name}\n", f"--- {old_name}\n", f"+++ {new_name}\n"]
    for edits in _group_edits(list_line_edits(old, new), context):
        lines.extend(_write_hunk(edits, old, new, context))
    return "".join(line if line.endswith("\n") else line + _NO_FINAL_LINE_BREAK for line in lines)


def _split_lines(text: str) -> list[str]:
    """Split as git does, only at a line feed, so that a carriage return stays part of its line."""
    return io.StringIO(text, newline="\n").readlines()


def _group_edits(edits: Sequence[LineEdit], context: int) -> list[list[LineEdit]]:
    """Group the edits whose context lines meet."""
    groups: list[list[LineEdit]] = []
    for edit in edits:
        if groups and edit.old_start - groups[-1][-1].old_end <= 2 * context:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _write_hunk(edits: Sequence[LineEdit], old: list[str], new: list[str], context: int) -> Iterator[str]:
    first, last = edits[0], edits[-1]
    leading, trailing = min(context, first.old_start), min(context, len(old) - last.old_end)
    hunk = LineEdit(
        first.old_start - leading, last.old_end + trailing, first.new_start - leading, last.new_end + trailing
    )
    yield f"{format_hunk_header(hunk)}\n"
    position = hunk.old_start
    for edit in edits:
        yield from (f" {line}" for line in old[position : edit.old_start])
        yield from (f"-{line}" for line in old[edit.old_start : edit.old_end])
        yield from (f"+{line}" for line in new[edit.new_start : edit.new_end])
        position = edit.old_end
    yield from (f" {line}" for line in old[position : hunk.old_end])


def _quote(name: str) -> str:
    return json.dumps(name, ensure_ascii=False) if _NEEDS_QUOTES.search(name) else name
