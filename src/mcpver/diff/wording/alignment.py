"""Lines up two versions of a text."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from mcpver.findings.finding import WordDiff

# Alignment is quadratic. A changed stretch that would need more steps counts as replaced whole.
_MAX_STEPS = 1_000_000
# A word or a punctuation mark, with the space before it.
_PIECE = re.compile(r" ?(?:\w+(?:[-./':]+\w+)*|.)")


class ChangedStretch(NamedTuple):
    """A slice of the old sequence, and the slice of the new one that replaces it."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def find_differences(old: Sequence[str], new: Sequence[str]) -> list[ChangedStretch]:
    """Find the stretches in which two sequences differ."""
    head, tail = count_common_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if not old and not new:
        return []
    if not 1 < len(old) * len(new) <= _MAX_STEPS:
        return [ChangedStretch(head, head + len(old), head, head + len(new))]
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > 400)
    return [
        ChangedStretch(head + old_start, head + old_end, head + new_start, head + new_end)
        for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if operation != "equal"
    ]


def count_common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """Count the members with which both sequences start, and then those of the rest with which both end."""
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[-1 - i] != new[-1 - i]), shortest - head)
    return head, tail


def word_diff(old: str, new: str) -> WordDiff:
    """Mark each part of two texts as the same, removed or added.

    The same and the added parts join to give the new text, with each run of whitespace as one space.
    """
    old_pieces, new_pieces = _split_pieces(old), _split_pieces(new)
    stretches = find_differences(
        [piece.lstrip() for piece in old_pieces], [piece.lstrip() for piece in new_pieces]
    )
    parts: WordDiff = ()
    position = 0
    for stretch in _join_close_stretches(stretches, old_pieces):
        parts += (
            ("same", "".join(new_pieces[position : stretch.new_start])),
            ("removed", "".join(old_pieces[stretch.old_start : stretch.old_end])),
            ("added", "".join(new_pieces[stretch.new_start : stretch.new_end])),
        )
        position = stretch.new_end
    parts += (("same", "".join(new_pieces[position:])),)
    return tuple((operation, text) for operation, text in parts if text)


def _split_pieces(text: str) -> list[str]:
    return _PIECE.findall(" ".join(text.split()))


def _join_close_stretches(stretches: list[ChangedStretch], old_pieces: list[str]) -> list[ChangedStretch]:
    """Join two edits around a stray word such as "the", which would make both harder to read."""
    joined = stretches[:1]
    for stretch in stretches[1:]:
        between = old_pieces[joined[-1].old_end : stretch.old_start]
        if len(between) <= 2 and len("".join(between)) <= 6:
            joined[-1] = joined[-1]._replace(old_end=stretch.old_end, new_end=stretch.new_end)
        else:
            joined.append(stretch)
    return joined
