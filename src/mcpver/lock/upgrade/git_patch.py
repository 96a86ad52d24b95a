"""Writes the changes of several files as one patch for `git apply`."""

import io
import json
import re
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Levenshtein, Opcode

from mcpver.support.unified_diff import format_line_range

PATCH_START = "diff --git"
_NO_FINAL_LINE_BREAK = "\n\\ No newline at end of file\n"
_NEEDS_QUOTES = re.compile(r'["\\\t\n\r]')
# With this hint, the search starts narrow and widens, so that a few edits in a long file cost little.
_EXPECTED_CHANGED_LINES = 64


def write_file_patch(path: str, before: str, after: str, context: int) -> str:
    """Write the patch of one file. `path` has forward slashes, and git needs a `context` of at least one line."""
    old_name, new_name = _quote(f"a/{path}"), _quote(f"b/{path}")
    old, new = _split_lines(before), _split_lines(after)
    lines = [f"{PATCH_START} {old_name} {new_name}\n", f"--- {old_name}\n", f"+++ {new_name}\n"]
    for edits in _group_edits(old, new, context):
        lines.extend(_write_hunk(edits, old, new, context))
    return "".join(line if line.endswith("\n") else line + _NO_FINAL_LINE_BREAK for line in lines)


def _split_lines(text: str) -> list[str]:
    """Split as git does, only at a line feed, so that a carriage return stays part of its line."""
    return io.StringIO(text, newline="\n").readlines()


def _group_edits(old: list[str], new: list[str], context: int) -> list[list[Opcode]]:
    """Find the edits, and group those whose context lines meet."""
    groups: list[list[Opcode]] = []
    # difflib takes minutes for a large lock, because so many of its lines are alike.
    for edit in Levenshtein.opcodes(old, new, score_hint=_EXPECTED_CHANGED_LINES):
        if edit.tag == "equal":
            continue
        if groups and edit.src_start - groups[-1][-1].src_end <= 2 * context:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _write_hunk(edits: Sequence[Opcode], old: list[str], new: list[str], context: int) -> Iterator[str]:
    first, last = edits[0], edits[-1]
    leading, trailing = min(context, first.src_start), min(context, len(old) - last.src_end)
    old_range = format_line_range(first.src_start - leading, last.src_end + trailing)
    new_range = format_line_range(first.dest_start - leading, last.dest_end + trailing)
    yield f"@@ -{old_range} +{new_range} @@\n"
    position = first.src_start - leading
    for edit in edits:
        yield from (f" {line}" for line in old[position : edit.src_start])
        yield from (f"-{line}" for line in old[edit.src_start : edit.src_end])
        yield from (f"+{line}" for line in new[edit.dest_start : edit.dest_end])
        position = edit.src_end
    yield from (f" {line}" for line in old[position : position + trailing])


def _quote(name: str) -> str:
    return json.dumps(name, ensure_ascii=False) if _NEEDS_QUOTES.search(name) else name
