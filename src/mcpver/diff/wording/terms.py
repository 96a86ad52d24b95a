"""Names and prose as comparable terms."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

from mcpver.diff.wording.lexicon import ABBREVIATIONS, ALTERNATIVES, FILLER, NEGATING_PREFIXES, SYNONYMS

_CAMEL_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[a-z]+|\d+|[^\W\d_a-z]+")
_SUFFIXES = (("ies", "y"), ("ied", "y"), ("ing", ""), ("ed", ""), ("ly", ""), ("s", ""))


def split_words(text: str) -> list[str]:
    """Lower-case words, with snake_case, kebab-case and camelCase taken apart."""
    found: list[str] = _WORD.findall(_CAMEL_BOUNDARY.sub(" ", text).lower())
    if text.isascii():
        return found
    return [part for word in found for part in (word if word[0] >= "\u3040" else [word])]


@lru_cache(maxsize=65_536)
def stem_word(word: str) -> str:
    """Crude, but the same for "file" and "files", "create" and "created", "run" and "running"."""
    for suffix, replacement in _SUFFIXES:
        if (
            word.endswith(suffix)
            and len(word) - len(suffix) >= 3 - (suffix == "s")
            and not word.endswith(("ss", "us"))
        ):
            word = word.removesuffix(suffix) + replacement
            if suffix in ("ing", "ed") and word[-1] == word[-2] and word[-1] not in "lsd":
                word = word[:-1]
            break
    return (
        word.removesuffix("e")
        if len(word) > 4 or (word.endswith(("te", "ve", "de", "se")) and len(word) > 3)
        else word
    )


@cache
def _synonyms() -> dict[str, str]:
    return {stem_word(word): stem_word(leader) for word, leader in SYNONYMS.items()}


def normalise_word(word: str) -> str:
    root = stem_word(word)
    return _synonyms().get(root, root)


def extract_terms(text: str) -> list[str]:
    found = [normalise_word(word) for word in split_words(text) if word not in FILLER]
    return [part for word in found for part in ABBREVIATIONS.get(word, (word,))]


def extract_name_terms(name: str) -> list[str]:
    """As `terms`, but a name is never all filler."""
    return extract_terms(name) or split_words(name)


@cache
def _alternatives() -> dict[str, list[tuple[int, int]]]:
    """For each stem, its (group, side) memberships."""
    index: dict[str, list[tuple[int, int]]] = {}
    for group, sides in enumerate(ALTERNATIVES):
        for side, members in enumerate(sides):
            for word in members:
                index.setdefault(stem_word(word), []).append((group, side))
    return index


def find_opposites(gone: Iterable[str], fresh: Iterable[str]) -> tuple[str, str] | None:
    """A word that went, with one that came and says the opposite."""
    arrivals = {stem_word(word): word for word in fresh}
    by_group: dict[int, dict[int, str]] = {}
    for root, word in arrivals.items():
        for group, side in _alternatives().get(root, ()):
            by_group.setdefault(group, {})[side] = word
    for word in gone:
        root = stem_word(word)
        for group, side in _alternatives().get(root, ()):
            sides = by_group.get(group, {})
            if sides and side not in sides:
                return word, next(iter(sides.values()))
        for prefix in NEGATING_PREFIXES:
            for other in (stem_word(prefix + word), stem_word(word.removeprefix(prefix))):
                if other != root and other in arrivals and min(len(other), len(root)) >= 3:
                    return word, arrivals[other]
    return None


class TermRarity:
    """Inverse document frequency: a term that every tool has says nothing about any."""

    def __init__(self, old: list[frozenset[str]], new: list[frozenset[str]]) -> None:
        # Counted in each version apart, or a term would look common for surviving the rename.
        before, after = (Counter(word for document in version for word in document) for version in (old, new))
        size = 1 + max(len(old), len(new))
        self._unseen = math.log(1 + size)
        self._weights = {word: math.log(1 + size / count) for word, count in (before | after).items()}

    def vector(self, document: Iterable[str]) -> dict[str, float]:
        """Weights of unit length, so that `overlap` is a cosine."""
        weights = {word: self._weights.get(word, self._unseen) for word in sorted(document)}
        length = math.hypot(*weights.values()) or 1
        return {word: weight / length for word, weight in weights.items()}


def cosine_similarity(left: Mapping[str, float], right: Mapping[str, float]) -> float:
    return math.fsum(left[word] * right[word] for word in left.keys() & right.keys())


def measure_coverage(vector: Mapping[str, float], by: Iterable[str]) -> float:
    """The share of the vector's weight that `by` accounts for."""
    return math.fsum(vector[word] ** 2 for word in vector.keys() & by)


def dice_similarity(left: frozenset[object], right: frozenset[object]) -> float:
    return 2 * len(left & right) / (len(left) + len(right)) if left and right else 0
