"""Compares the formats and modes that two texts state, such as a date's layout or the order of a list."""

import re
from collections.abc import Iterator
from functools import cache

from mcpver.diff.wording.lexicon import EXCLUSIVE_CHOICES, PROMISES
from mcpver.diff.wording.revision import Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import Sentence
from mcpver.diff.wording.terms import stem_word
from mcpver.support.lazy_pattern import LazyPattern

_WORD = LazyPattern(r"[a-z]+(?:64)?")
# "Newest first" is one statement, and neither word says it alone.
_ORDER = LazyPattern(
    r"\b(?:(newest|latest|most recent|highest|largest)|oldest|earliest|lowest|smallest)[ -]first"
)
_UNDOING = LazyPattern(r"\bcan(not|'t| not)? be (?:undone|restored|recovered|reverted)")
_COUNTING = LazyPattern(
    r"\b(?:(0|zero)|1|one)[ -](?:based|indexed)|\bstart(?:s|ing)? (?:at|from) (?:(0|zero)|1|one)\b"
)
_DATE = LazyPattern(
    r"\b(?:\d{1,4}[-/]\d\d[-/]\d{2,4}(?!\d)|[YMD]{2,4}[-/.][YMD]{2}[-/.][YMD]{2,4})", re.IGNORECASE
)


def compare_formats(revision: Revision) -> Iterator[Difference]:
    """Find a format or a mode that is now another, or that is no longer promised."""
    if revision.removed:
        yield from _compare_choices(revision)
        yield from _compare_date_layouts(revision)


def _compare_choices(revision: Revision) -> Iterator[Difference]:
    old = _index_words(revision.old_text)
    choices = [sides for sides, spellings in _index_choices() if not spellings.isdisjoint(old)]
    new = _index_words(revision.new_text) if choices else {}
    for sides in choices:
        old_sides, new_sides = _find_sides(sides, old), _find_sides(sides, new)
        lost = [word for side, word in old_sides.items() if side not in new_sides]
        gained = [word for side, word in new_sides.items() if side not in old_sides]
        if lost and gained:
            is_certain = revision.is_short or len(old_sides) == len(new_sides) == 1
            yield describe_difference(lost[0], gained[0], is_certain=is_certain)
        elif len(old_sides) == 1 and lost and lost[0] in PROMISES and _is_cut_out(lost[0], revision):
            yield describe_difference(lost[0], "")


def _compare_date_layouts(revision: Revision) -> Iterator[Difference]:
    old = _read_date_layouts(revision.old)
    new = _read_date_layouts(revision.new) if old else {}
    if new and old.keys().isdisjoint(new):
        yield describe_difference(min(old.values()), min(new.values()))


@cache
def _index_choices() -> list[tuple[list[list[str]], set[str]]]:
    """Give the sides of each choice, with all their words and the stems of those."""
    return [
        (sides, {form for members in sides for word in members for form in (word, stem_word(word))})
        for sides in EXCLUSIVE_CHOICES
    ]


def _is_cut_out(word: str, revision: Revision) -> bool:
    """Tell whether a word was taken out on purpose, and did not just go with much else."""
    is_in_edited_sentence = any(word in old.claim.lower() for old, _ in revision.pairs)
    return revision.is_short and (is_in_edited_sentence or len(revision.removed) == 1)


def _index_words(text: str) -> dict[str, str]:
    """Map the stem of each word to the word."""
    text = _ORDER.sub(lambda match: "descending" if match[1] else "ascending", text.lower())
    text = _UNDOING.sub(lambda match: "irreversible" if match[1] else "reversible", text)
    words = {stem_word(word): word for word in _WORD.findall(text)}
    for match in _COUNTING.finditer(text):
        words["zero-based" if match[1] or match[2] else "one-based"] = match[0]
    return words


def _find_sides(sides: list[list[str]], words: dict[str, str]) -> dict[int, str]:
    """Map each side of a choice that the text takes to its word for it."""
    found = {}
    for side, members in enumerate(sides):
        for member in members:
            if word := words.get(member) or words.get(stem_word(member)):
                found[side] = word
    return found


def _read_date_layouts(sentences: tuple[Sentence, ...]) -> dict[str, str]:
    """Map the layout of each date to the date. Examples count, because they often are all that shows it."""
    dates = [date for sentence in sentences for date in _DATE.findall(sentence.text)]
    return {re.sub(r"\w", "9", date): date for date in dates}
