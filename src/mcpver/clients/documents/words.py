"""Rules that stand in a string: a list with commas or spaces, or the values of a command's flag."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from mcpver.clients.documents.node import Node

# An escaped line break sets words apart, and a shell needs parentheses escaped.
_WORD = re.compile(r"""\\[nrt]|([\w*@$][\w*@$./:-]*+(?:\\?\([^()\n]*+\))?)""")
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_QUOTED = r""""(?:[^"\\]|\\.)*+"|'[^']*+'"""
_EXPRESSION = r"\$\{\{(?:(?!\$\{\{).)*?\}\}"
# A flag takes every word up to the next flag, or the end of its command. In code, the words are a list.
_IN_A_SHELL = rf"""(?:=|\s++)((?:{_EXPRESSION}|{_QUOTED}|\\.|\s++(?![#-])|[^\s"'|;&<>`])*+)"""
_IN_A_LIST = rf"""["']((?:\s*+,\s*+(?!.-)(?:{_QUOTED}))++)"""


class WordNode(Node):
    __slots__ = ("separator",)
    # What to put between it and a new neighbour.
    separator: str


def span_inside_quotes(text: str, string: Node) -> tuple[int, int]:
    """Without its quotes, or the first line of a YAML block."""
    if text[string.start] in "|>":
        return max(text.find("\n", string.start, string.end), string.start), string.end
    quote = text[string.start] in "\"'"
    return string.start + quote, string.end - quote


def words_in(text: str, start: int, end: int, separator: str = ",", holder: Node | None = None) -> list[Node]:
    """As written in the file, so that quotes and escapes around them do not matter."""
    found = [match for match in _WORD.finditer(text, start, end) if match[1]]
    gaps = (text[left.end() : right.start()] for left, right in pairwise(found))
    words = Node([], start, end, "words")
    words.parent = holder
    separator = next((gap for gap in gaps if gap in (",", ", ", " ")), separator)
    for match in found:
        words.add(word := WordNode(match[0].replace("\\", ""), *match.span()))
        word.separator = separator
    return words.items()


def read_entries(text: str, node: Node, separator: str = ", ") -> list[Node]:
    """The entries of a list, or of a string that holds one."""
    return words_in(text, *span_inside_quotes(text, node), separator, node) if node.text else node.strings()


def read_flag_values(text: str, flags: str, start: int, end: int) -> Iterator[Node]:
    """Within one command. `flags` is a pattern for their names."""
    edges = [edge for comment in _COMMENT.finditer(text, start, end) for edge in comment.span()]
    for flag in re.compile(rf"(?<![\w-])--(?:{flags})(?:{_IN_A_SHELL}|{_IN_A_LIST})", re.DOTALL).finditer(
        text, start, end
    ):
        if bisect_right(edges, flag.start()) % 2 == 0:
            yield from words_in(text, *flag.span(flag.lastindex or 0))
