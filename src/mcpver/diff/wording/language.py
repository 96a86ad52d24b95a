"""Tells whether an edit is in another language than English, where the rules cannot see what it states."""

from collections import Counter

from mcpver.diff.wording.lexicon import FILLER, FOREIGN_FILLER
from mcpver.diff.wording.sentences import select_absent, split_sentences
from mcpver.diff.wording.tokens import list_keys, list_words
from mcpver.support.lazy_pattern import LazyPattern
from mcpver.support.words import is_unspaced_script

_WORD = LazyPattern(r"[^\W\d_]+")
# A word of a phrase has a space on either side. A code in a list, as in "en, de, es", has not.
_WORD_IN_PHRASE = LazyPattern(r"(?<!\S)[a-z]+(?= \w)")
# Other languages have the shortest English words too, and these.
_ENGLISH_FILLER = {word for word in FILLER if len(word) > 2} - {"was", "will", "also", "via"} | {
    "of",
    "if",
    "or",
}


def is_foreign_edit(old: str, new: str) -> bool:
    """Tell whether words changed in a text, a sentence or an insertion that is not English."""
    return _has_foreign_passage(old, new) and list_keys(list_words(old)) != list_keys(list_words(new))


def _has_foreign_passage(old: str, new: str) -> bool:
    old_sentences, new_sentences = split_sentences(old), split_sentences(new)
    changed = select_absent(old_sentences, new_sentences) + select_absent(new_sentences, old_sentences)
    passages = [new, *(sentence.text for sentence in changed)]
    if any(map(_is_foreign, passages)):
        return True
    # One foreign word in an English sentence is a name.
    inserted = " ".join((Counter(new.split()) - Counter(old.split())).elements())
    return _is_foreign(inserted, allowed=1)


def _is_foreign(text: str, allowed: int = 0) -> bool:
    excess = _count_foreign_words(text) - allowed
    return excess > 0 and excess > _count_english_words(text)


def _count_english_words(text: str) -> int:
    return sum(word in _ENGLISH_FILLER for word in _WORD.findall(text.lower()))


def _count_foreign_words(text: str) -> int:
    count = 0
    if not FOREIGN_FILLER.isdisjoint(text.lower().split()):
        count = sum(word in FOREIGN_FILLER for word in _WORD_IN_PHRASE.findall(text.lower()))
    if text.isascii():
        return count
    for word in _WORD.findall(text):
        if is_unspaced_script(word):
            count += (len(word) + 1) // 2  # A word is about two characters.
        elif not word.isascii():
            count += 1
    return count
