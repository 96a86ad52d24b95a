"""Turns names and prose into terms that can be compared, and measures how alike two sets of terms are.

A term is a word without its ending, and with one synonym standing for all: "fetches" becomes "get".
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

from mcpver.diff.wording.lexicon import ABBREVIATIONS, ALTERNATIVES, FILLER, NEGATING_PREFIXES, SYNONYMS
from mcpver.support.words import split_words

# Each suffix, with what replaces it.
_SUFFIXES = {"ies": "y", "ied": "y", "ing": "", "ed": "", "ly": "", "s": ""}


@lru_cache(maxsize=65_536)
def stem_word(word: str) -> str:
    """Remove a word's ending. It is crude, but equates "file" with "files", and "run" with "running"."""
    stem = _remove_suffix(word)
    if len(stem) > 4 or (len(stem) > 3 and stem.endswith(("te", "ve", "de", "se"))):
        return stem.removesuffix("e")
    return stem


def _remove_suffix(word: str) -> str:
    if word.endswith(("ss", "us")):
        return word
    for suffix, replacement in _SUFFIXES.items():
        shortest_stem = 2 if suffix == "s" else 3
        if word.endswith(suffix) and len(word) - len(suffix) >= shortest_stem:
            stem = word.removesuffix(suffix) + replacement
            has_doubled_letter = suffix in ("ing", "ed") and stem[-1] == stem[-2] and stem[-1] not in "lsd"
            return stem[:-1] if has_doubled_letter else stem
    return word


@cache
def _index_synonyms() -> dict[str, str]:
    return {stem_word(word): stem_word(leader) for word, leader in SYNONYMS.items()}


def normalise_word(word: str) -> str:
    """Give the term for one lower-case word."""
    stem = stem_word(word)
    return _index_synonyms().get(stem, stem)


def extract_terms(text: str) -> list[str]:
    """List the terms of a text, without filler words and with abbreviations spelled out."""
    found = [normalise_word(word) for word in split_words(text) if word not in FILLER]
    return [part for term in found for part in ABBREVIATIONS.get(term, (term,))]


def extract_name_terms(name: str) -> list[str]:
    """List the terms of a name. A name that consists only of filler words keeps them."""
    return extract_terms(name) or split_words(name)


@cache
def _index_alternatives() -> dict[str, list[tuple[int, int]]]:
    """Map each stem to its places in `ALTERNATIVES`, as (group, side)."""
    index: dict[str, list[tuple[int, int]]] = {}
    for group, sides in enumerate(ALTERNATIVES):
        for side, members in enumerate(sides):
            for word in members:
                index.setdefault(stem_word(word), []).append((group, side))
    return index


def find_opposites(removed: Iterable[str], added: Iterable[str]) -> tuple[str, str] | None:
    """Find a removed word and an added word that say the opposite, such as "first" and "last"."""
    added_by_stem = {stem_word(word): word for word in added}
    added_by_group: dict[int, dict[int, str]] = {}
    for stem, word in added_by_stem.items():
        for group, side in _index_alternatives().get(stem, ()):
            added_by_group.setdefault(group, {})[side] = word
    for word in removed:
        for group, side in _index_alternatives().get(stem_word(word), ()):
            sides = added_by_group.get(group, {})
            if sides and side not in sides:
                return word, next(iter(sides.values()))
        if negated := _find_negated_form(word, added_by_stem):
            return word, negated
    return None


def _find_negated_form(word: str, words_by_stem: dict[str, str]) -> str | None:
    """Find the same word with a negating prefix added or removed, such as "unlock" for "lock"."""
    stem = stem_word(word)
    for prefix in NEGATING_PREFIXES:
        for other in (stem_word(prefix + word), stem_word(word.removeprefix(prefix))):
            if other != stem and other in words_by_stem and min(len(other), len(stem)) >= 3:
                return words_by_stem[other]
    return None


class TermRarity:
    """Weighs terms by inverse document frequency: a term that every tool has says nothing about any."""

    def __init__(self, old: list[frozenset[str]], new: list[frozenset[str]]) -> None:
        # Each version is counted separately, or a term would look common for surviving the rename.
        old_counts = Counter(term for document in old for term in document)
        new_counts = Counter(term for document in new for term in document)
        size = 1 + max(len(old), len(new))
        self._unseen_weight = math.log(1 + size)
        self._weights = {
            term: math.log(1 + size / count) for term, count in (old_counts | new_counts).items()
        }

    def weigh(self, document: Iterable[str]) -> dict[str, float]:
        """Give each term its weight, scaled so that the vector has length 1."""
        weights = {term: self._weights.get(term, self._unseen_weight) for term in sorted(document)}
        length = math.hypot(*weights.values()) or 1
        return {term: weight / length for term, weight in weights.items()}


def cosine_similarity(left: Mapping[str, float], right: Mapping[str, float]) -> float:
    """Measure how alike two vectors of length 1 are, from 0 to 1."""
    return math.fsum(left[term] * right[term] for term in left.keys() & right.keys())


def measure_coverage(vector: Mapping[str, float], terms: Iterable[str]) -> float:
    """Measure the share of the vector's weight that `terms` account for."""
    return math.fsum(vector[term] ** 2 for term in vector.keys() & terms)


def dice_similarity(left: frozenset[object], right: frozenset[object]) -> float:
    """Measure how much two sets overlap, from 0 to 1."""
    if not left or not right:
        return 0
    return 2 * len(left & right) / (len(left) + len(right))
