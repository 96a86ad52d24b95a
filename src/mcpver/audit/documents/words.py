"""Rules that stand in a string: a list with commas or spaces, or the values of a command's flag."""

import re
from collections.abc import Iterator
from itertools import pairwise

from mcpver.audit.documents.node import Node

_WORD = re.compile(r"""(?:[\w*@$][\w*@$./:-]*+)(?:\([^()\n]*+\))?""")
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
# A flag takes every word up to the next flag, or the end of its command.
_VALUES = r"""(?:=|{space}++)((?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\.|{space}++(?![#-])|[^\s"'|;&<>`])*+)"""


class Word(Node):
    __slots__ = ("separator",)
    # What to put between it and a new neighbour.
    separator: str


def words_in(text: str, start: int, end: int, separator: str = ",", holder: Node | None = None) -> list[Node]:
    """As written in the file, so that quotes and escapes around them do not matter."""
    found = list(_WORD.finditer(text, start, end))
    gaps = (text[left.end() : right.start()] for left, right in pairwise(found))
    words = Node([], start, end, "words")
    words.parent = holder
    separator = next((gap for gap in gaps if gap in (",", ", ", " ")), separator)
    for match in found:
        words.add(word := Word(match[0], *match.span()))
        word.separator = separator
    return words.items()


def listed(text: str, node: Node) -> list[Node]:
    """The entries of a list, or of a string that holds one."""
    return words_in(text, node.start, node.end, ", ", node) if node.text else node.strings()


def flag_values(
    text: str, flags: str, start: int, end: int, *, is_one_command: bool = False
) -> Iterator[Node]:
    """`flags` is a pattern for their names. In one command, a line break is only a space."""
    values = _VALUES.format(space=r"\s" if is_one_command else r"[ \t]")
    comments = [comment.span() for comment in _COMMENT.finditer(text, start, end)]
    for flag in re.compile(rf"(?<![\w-])--(?:{flags}){values}", re.DOTALL).finditer(text, start, end):
        if not any(first <= flag.start() < last for first, last in comments):
            yield from words_in(text, *flag.span(1))
