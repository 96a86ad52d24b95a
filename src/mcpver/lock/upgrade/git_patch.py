"""Writes the changes of several files as one patch for `git apply`."""

import io
import json
import re
from collections.abc import Iterator
from difflib import unified_diff

PATCH_START = "diff --git"
_NO_FINAL_LINE_BREAK = "\n\\ No newline at end of file\n"
_NEEDS_QUOTES = re.compile(r'["\\\t\n\r]')


def write_file_patch(path: str, before: str, after: str, context: int) -> str:
    """Write the patch of one file. `path` has forward slashes, and git needs a `context` of at least one line."""
    old_name, new_name = _quote(f"a/{path}"), _quote(f"b/{path}")
    lines = unified_diff(_split_lines(before), _split_lines(after), old_name, new_name, n=context)
    return f"{PATCH_START} {old_name} {new_name}\n{''.join(_end_lines(lines))}"


def _split_lines(text: str) -> list[str]:
    """Split as git does, only at a line feed, so that a carriage return stays part of its line."""
    return io.StringIO(text, newline="\n").readlines()


def _end_lines(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        yield line if line.endswith("\n") else line + _NO_FINAL_LINE_BREAK


def _quote(name: str) -> str:
    return json.dumps(name, ensure_ascii=False) if _NEEDS_QUOTES.search(name) else name
