"""Finds a name or a value that the new text no longer has, such as that of a tool, a field or an option."""

import re
from collections.abc import Iterator
from functools import lru_cache

from mcpver.diff.wording.alignment import find_differences
from mcpver.diff.wording.revision import Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import CACHED_SENTENCES, Sentence, join_claims
from mcpver.support.lazy_pattern import LazyPattern

# A line of a docstring starts with the name of what it describes, as in "limit (int): How many".
_LABEL = r"(?<=\n)[a-z][\w/-]{0,60}+(?: \([^\n:]{0,80}\))?:"
_PIECE = LazyPattern(
    rf"\w{{1,10}}://\S+|['\"`][\w./-]{{1,80}}['\"`]|{_LABEL}|\w+(?:[-.]\w+|,\d{{3}}\b)*|\S", re.ASCII
)
_NAME = LazyPattern(r"^['\"`].|.:$|^\d|\w_\w|^[a-z]{2,}[A-Z]|^[a-z]+(?:-[a-z]+){2}")
_QUOTES_AND_TYPE = LazyPattern(r"['\"`]| \(.*\)")
# In a longer stretch, two names need not stand for the same thing.
_SHORT_STRETCH = 4


def compare_names(revision: Revision) -> Iterator[Difference]:
    """Find a name that gave way to another in the same place, or that a small edit took out."""
    old = _split_pieces(revision.removed)
    if not any(map(_read_name, old)):
        return
    new_words = _collect_words(revision.new)
    if not _select_names(old, new_words):
        return
    new, old_words = _split_pieces(revision.added), _collect_words(revision.old)
    for old_start, old_end, new_start, new_end in find_differences(old, new):
        lost = _select_names(old[old_start:old_end], new_words)
        gained = _select_names(new[new_start:new_end], old_words)
        if lost and gained:
            yield describe_difference(lost[0], gained[0], is_certain=old_end - old_start <= _SHORT_STRETCH)
        elif lost and revision.is_targeted:
            yield describe_difference(lost[0], "", is_certain=False)


def _split_pieces(sentences: tuple[Sentence, ...]) -> list[str]:
    return _PIECE.findall("\n" + join_claims(sentences))


def _collect_words(sentences: tuple[Sentence, ...]) -> set[str]:
    return set[str]().union(*map(_read_words, sentences))


@lru_cache(maxsize=CACHED_SENTENCES)
def _read_words(sentence: Sentence) -> frozenset[str]:
    words = frozenset(map(_remove_quotes_and_type, _PIECE.findall("\n" + sentence.text)))
    return words | {word.removesuffix(":") for word in words}


def _select_names(pieces: list[str], other_words: set[str]) -> list[str]:
    """List the names among the pieces that the other text does not have. A label must stay a label."""
    names = filter(None, map(_read_name, pieces))
    return [name.removesuffix(":") for name in names if name not in other_words]


@lru_cache(maxsize=8_192)
def _read_name(piece: str) -> str:
    """Give the name that a piece is, or "" if it is none."""
    return _remove_quotes_and_type(piece) if _NAME.search(piece) and "://" not in piece else ""


def _remove_quotes_and_type(piece: str) -> str:
    return piece if piece.isalnum() else _QUOTES_AND_TYPE.sub("", piece)
