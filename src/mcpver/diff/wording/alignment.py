"""Lines up two versions of a text."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from mcpver.findings.finding import WordDiff

# Alignment is quadratic. A changed stretch that would need more steps counts as replaced whole.
_MAX_STEPS = 1_000_000
# A word or a mark, with the space before it.
_PIECE = re.compile(r" ?(?:\w+(?:[-./':]+\w+)*|.)")


def find_differences(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int, int]]:
    """The stretches that differ, as (old start, old end, new start, new end)."""
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[-1 - i] != new[-1 - i]), shortest - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if not 1 < len(old) * len(new) <= _MAX_STEPS:
        return [(head, head + len(old), head, head + len(new))] if old or new else []
    opcodes = SequenceMatcher(None, old, new, autojunk=len(new) > 400).get_opcodes()
    return [(head + a, head + b, head + c, head + d) for tag, a, b, c, d in opcodes if tag != "equal"]


def word_diff(old: str, new: str) -> WordDiff:
    """Joined, the same and added pieces give the new text; each run of whitespace is one space."""
    before, after = (_PIECE.findall(" ".join(text.split())) for text in (old, new))
    stretches: list[tuple[int, int, int, int]] = []
    for a, b, c, d in find_differences(
        [piece.lstrip() for piece in before], [piece.lstrip() for piece in after]
    ):
        # A stray "the" between two edits is a coincidence, and makes both harder to read.
        if stretches and a - stretches[-1][1] <= 2 and len("".join(before[stretches[-1][1] : a])) <= 6:
            a, _, c, _ = stretches.pop()
        stretches.append((a, b, c, d))
    pieces: WordDiff = ()
    position = 0
    for a, b, c, d in stretches:
        pieces += (
            ("same", "".join(after[position:c])),
            ("removed", "".join(before[a:b])),
            ("added", "".join(after[c:d])),
        )
        position = d
    pieces += (("same", "".join(after[position:])),)
    return tuple(piece for piece in pieces if piece[1])
