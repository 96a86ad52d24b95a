"""Compares the defaults that two texts state."""

import re
from collections.abc import Iterator
from functools import lru_cache

from mcpver.diff.wording.revision import MAX_COMPARED, Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import CACHED_SENTENCES, collect_terms
from mcpver.diff.wording.tokens import tokenise
from mcpver.support.lazy_pattern import LazyPattern

_PHRASE = r"(?P<value>(?:[^.,;()\n]|[.,](?=\w)){1,80})"
_OMITTED = r"(?:omitted|unset|absent|empty|left out|not (?:provided|specified|given|set|supplied))"
_DEFAULTS = [
    LazyPattern(pattern, re.IGNORECASE)
    for pattern in (
        rf"\bdefault(?:s|ing)?(?:/\w+| value)?(?:\s?[:=]| is| to| of|(?= [-\d'\"`]| true| false)) ?{_PHRASE}",
        rf"\b(?:by default|(?:if|when) {_OMITTED}),? (?!for ){_PHRASE}",
        rf"(?:^|(?<=[,;(]))(?P<value>[^.,;()\n]{{0,80}}[\w'\"`]) (?:by default|is the default|(?:if|when) {_OMITTED})",
        r"(?<![^\s(])(?P<value>[^\s(:]{1,40}+)(?:: [^.,;()\n]{1,40})? \((?:the )?default[,)]",
    )
]
_END_OF_VALUE = LazyPattern(rf" (?:(?:if|when) {_OMITTED}|and|but|with|for|max\w*|up to)\b", re.IGNORECASE)
_MAX_NAME_TERMS = 2
_SWITCHES = {
    "true": "true",
    "enabled": "true",
    "on": "true",
    "false": "false",
    "disabled": "false",
    "off": "false",
}


def compare_defaults(revision: Revision) -> Iterator[Difference]:
    """Find a default that is now another, or that is no longer stated."""
    old = _read_defaults(revision.old_text) if revision.removed else {}
    if not old:
        return
    new = _read_defaults(revision.new_text)
    lost = [value for value, terms in old.items() if not _is_among(terms, new)]
    gained = [value for value, terms in new.items() if not _is_among(terms, old)]
    for value in lost:
        if gained:
            # A default that is described, and not named, has many paraphrases.
            is_named = min(len(old[value]), len(new[gained[0]])) <= _MAX_NAME_TERMS
            is_certain = is_named and (revision.is_short or len(old) == len(new))
            yield describe_difference(value, gained[0], is_certain=is_certain, label="default")
        elif not _may_be_restated(old[value], revision):
            yield describe_difference(value, "", is_certain=revision.is_short, label="default")


def _may_be_restated(terms: frozenset[str], revision: Revision) -> bool:
    """Tell whether the new text still has a default's value, and new words that may say that it is one."""
    return terms <= revision.new_terms and (bool(revision.gained_terms) or "default" in revision.new_terms)


def _read_defaults(text: str) -> dict[str, frozenset[str]]:
    """Map each default, as it is written, to its terms."""
    defaults: dict[str, frozenset[str]] = {}
    for line in text.splitlines():
        for value in _find_values(line):
            terms = collect_terms(_SWITCHES.get(value.lower(), value))
            if terms and len(defaults) < MAX_COMPARED:
                defaults[value] = terms
    return defaults


@lru_cache(maxsize=CACHED_SENTENCES)
def _find_values(claim: str) -> tuple[str, ...]:
    phrases = [match["value"] for pattern in _DEFAULTS for match in pattern.finditer(claim)]
    return tuple(_select_value(_END_OF_VALUE.split(phrase)[0].strip()) for phrase in phrases)


def _select_value(phrase: str) -> str:
    """Give the number or the quoted value of a phrase, or else the whole phrase."""
    for token in tokenise(phrase):
        if token.role in ("number", "identifier"):
            return token.key
    return phrase


def _is_among(terms: frozenset[str], defaults: dict[str, frozenset[str]]) -> bool:
    """Tell whether one of the defaults is this one, in more words or in fewer."""
    for other in defaults.values():
        shorter = min(len(terms), len(other))
        if len(terms & other) >= shorter - shorter // 3:
            return True
    return False
