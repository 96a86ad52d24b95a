"""Finds the line breaks of a file, so that an edit can follow them."""

import re

LINE_BREAK = re.compile(r"\r\n?|\n")


def read_line_start(text: str, offset: int) -> tuple[str, str]:
    """Give the line break above an offset, since a file may have both kinds, and the text between the two."""
    start = max(text.rfind(mark, 0, offset) for mark in "\r\n") + 1
    line_break = LINE_BREAK.search(text, max(start - 2, 0))
    if line_break and line_break.end() < start:
        line_break = LINE_BREAK.search(text, start - 1)
    return line_break[0] if line_break else "\n", text[start:offset]
