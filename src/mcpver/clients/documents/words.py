"""Rules that stand inside a string: a list with commas or spaces, or the values of a command's flag."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from mcpver.support.documents.node import Node

# An escaped line break separates words, and a shell needs parentheses escaped.
_WORD = re.compile(r"""\\[nrt]|(?P<word>[\w*@$][\w*@$./:-]*+(?:\\?\([^()\n]*+\))?)""")
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'[^']*+'"""
_WORKFLOW_EXPRESSION = r"\$\{\{(?:(?!\$\{\{).)*?\}\}"
# A flag takes every word up to the next flag, or the end of its command. In code, the words are a list.
_SHELL_VALUES = rf"""(?:=|\s++)((?:{_WORKFLOW_EXPRESSION}|{_QUOTED}|\\.|\s++(?![#-])|[^\s"'|;&<>`])*+)"""
_LIST_VALUES = rf"""["']((?:\s*+,\s*+(?!.-)(?:{_QUOTED}))++)"""


class WordNode(Node):
    """One word of a string that holds several."""

    __slots__ = ("separator",)
    # What to put between it and a new neighbour.
    separator: str


def span_inside_quotes(text: str, string: Node) -> tuple[int, int]:
    """Give the start and end of a string without its quotes, or without the first line of a YAML block."""
    if text[string.start] in "|>":
        return max(text.find("\n", string.start, string.end), string.start), string.end
    if text[string.start] in "\"'":
        return string.start + 1, string.end - 1
    return string.start, string.end


def read_entries(text: str, node: Node, separator: str = ", ") -> list[Node]:
    """Read the entries of a list, or of a string that holds a list."""
    if node.text:
        return _split_words(text, *span_inside_quotes(text, node), separator, node)
    return node.strings()


def read_flag_values(text: str, flags: str, start: int, end: int) -> Iterator[Node]:
    """Read the values that one command gives to some flags. `flags` is a regular expression for their names."""
    comment_edges = [edge for comment in _COMMENT.finditer(text, start, end) for edge in comment.span()]
    # In `'--flag=value'`, the quote before the flag ends the values, and opens no new string.
    quoted_whole = "|".join(rf"(?<={quote})--(?:{flags})=([^{quote}\s]++){quote}(?![\w*])" for quote in "'\"")
    pattern = re.compile(
        rf"{quoted_whole}|(?<![\w-])--(?:{flags})(?:{_SHELL_VALUES}|{_LIST_VALUES})", re.DOTALL
    )
    for flag in pattern.finditer(text, start, end):
        is_in_comment = bisect_right(comment_edges, flag.start()) % 2 == 1
        if not is_in_comment:
            yield from _split_words(text, *flag.span(flag.lastindex or 0))


def _split_words(
    text: str, start: int, end: int, default_separator: str = ",", parent: Node | None = None
) -> list[Node]:
    """Split the file's own text, so that the quotes and escapes around the words do not matter."""
    matches = [match for match in _WORD.finditer(text, start, end) if match["word"]]
    gaps = (text[left.end() : right.start()] for left, right in pairwise(matches))
    separator = next((gap for gap in gaps if gap in (",", ", ", " ")), default_separator)
    words = Node([], start, end, "words")
    words.parent = parent
    for match in matches:
        word = WordNode(match[0].replace("\\", ""), *match.span())
        word.separator = separator
        words.add(word)
    return words.items()
