"""Compares the shapes that two texts promise for a result, or ask of an argument."""

import re
from collections.abc import Iterator

from mcpver.diff.wording.lexicon import SHAPES
from mcpver.diff.wording.revision import Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import collect_terms
from mcpver.support.lazy_pattern import LazyPattern

_RETURNS = LazyPattern(
    r"\b(?:returns?|returning|responds with|gives back|outputs|(?:result|response|output) is)\b:?\s"
    r"((?:[^.;\n]|\.(?=\w)){1,120})",
    re.IGNORECASE,
)
# The noun that names the shape comes before any of these.
_END_OF_NOUN = LazyPattern(
    r" (?:of|to|in|as|with|for|that|containing|including|from|if|when|and|or|plus|\w+ing)\b|[,(]",
    re.IGNORECASE,
)
_SEPARATED = LazyPattern(r"\b\w+[ -](?:separated|delimited)\b|\bJSON(?:[ -]encoded)? string\b", re.IGNORECASE)
_LEADING_ASIDE = LazyPattern(r"^\(\w+\) ")
_CONTAINERS = frozenset({"list", "object", "string"})
# The ways in which an argument can point to a thing.
_REFERENCES = frozenset({"id", "url", "path", "index", "name", "token"})
_WORD = LazyPattern(r"[A-Za-z]+")


def compare_results(revision: Revision) -> Iterator[Difference]:
    """Find a result that had one shape, such as a list, and now has another."""
    old = _read_results(revision.old_text) if revision.removed else {}
    new = _read_results(revision.new_text) if old else {}
    if new and old.keys().isdisjoint(new):
        yield describe_difference(next(iter(old.values())), next(iter(new.values())), label="result")
    elif revision.context.parameter and revision.old and revision.new:
        yield from _compare_argument_shapes(revision.old[0].claim, revision.new[0].claim, revision)


def _compare_argument_shapes(old_claim: str, new_claim: str, revision: Revision) -> Iterator[Difference]:
    old = _read_shape(old_claim)
    new = _read_shape(new_claim) if old else {}
    shapes = {*old, *new}
    if not new or len(shapes) == 1:
        return
    is_gone = collect_terms(*old.values()) <= revision.lost_terms
    if shapes <= _CONTAINERS or (shapes <= _REFERENCES and is_gone):
        yield describe_difference(*old.values(), *new.values())


def _read_results(text: str) -> dict[str, str]:
    shapes: dict[str, str] = {}
    for phrase in _RETURNS.findall(text):
        shapes |= _read_shape(phrase)
    return shapes


def _read_shape(phrase: str) -> dict[str, str]:
    """Map the shape that a phrase starts with to the word for it. It is empty if there is none."""
    phrase = _LEADING_ASIDE.sub("", phrase)
    if separated := _SEPARATED.search(phrase):
        return {"string": separated[0]}
    for word in reversed(_WORD.findall(_END_OF_NOUN.split(phrase)[0])):
        if word.lower() in SHAPES:
            return {SHAPES[word.lower()]: word}
    return {}
