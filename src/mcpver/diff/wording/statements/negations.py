"""Finds a statement that one text denies and the other makes, however the two are worded."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from mcpver.diff.wording.revision import MAX_COMPARED, Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import CACHED_SENTENCES, Sentence, collect_terms, list_terms, split_clauses
from mcpver.support.lazy_pattern import LazyPattern

_NEGATION = LazyPattern(
    r"\b(?:not(?! just| only)|no(?: longer| need)?|never|nothing|without|cannot|avoid|left out"
    r"|skips?|omits|exclud\w+|ignor\w+)\b|n't\b",
    re.IGNORECASE,
)
# A condition states nothing, and a heading such as "Not recommended for" denies more than its own clause.
_CONDITION = LazyPattern(r"(?:if|when|unless|while|whether|otherwise|without this)\b", re.IGNORECASE)
_WEAK_TERMS = collect_terms("must should always need ever any all every yet")
# A negation denies about this many of the terms that follow it.
_REACH = 3


class _Clause(Struct, frozen=True):
    text: str
    terms: frozenset[str]
    # What it denies, with the verb first. It is empty if the clause has no negation.
    denied: list[str]


def compare_negations(revision: Revision) -> Iterator[Difference]:
    """Find a denial that became a statement, or a statement that became a denial."""
    new = _read_clauses(revision.added_for_old_calls)
    if not new:
        return
    old = _read_clauses(revision.removed)
    for denial, statement in _find_contradictions(old, new, revision.old):
        yield describe_difference(denial.text, statement.text, is_certain=revision.is_short)
    for denial, statement in _find_contradictions(new, old, revision.new):
        yield describe_difference(statement.text, denial.text, is_certain=revision.is_short)
    removed = set(revision.removed)
    # A denial that stays may be taken back by a later sentence, or only given an exception.
    kept = _read_clauses(tuple(sentence for sentence in revision.old if sentence not in removed))
    for _, statement in _find_contradictions(kept, new, revision.old):
        yield describe_difference("", statement.text, is_certain=False)


def _read_clauses(sentences: tuple[Sentence, ...]) -> list[_Clause]:
    texts = [text for sentence in sentences for text in split_clauses(sentence.claim)]
    return [clause for clause in map(_read_clause, texts[:MAX_COMPARED]) if clause]


@lru_cache(maxsize=CACHED_SENTENCES)
def _read_clause(text: str) -> _Clause | None:
    if _CONDITION.match(text):
        return None
    terms = collect_terms(text) - _WEAK_TERMS
    denied = []
    if negation := _NEGATION.search(text):
        following = [term for term in list_terms(text[negation.end() :]) if term in terms]
        # "Links are not followed" denies a statement about links, and not every use of "follow".
        preceding = [term for term in list_terms(text[: negation.start()]) if term in terms]
        denied = following[:_REACH] + preceding[-1 if following else -2 :]
    return _Clause(text.rstrip("."), terms, denied)


def _find_contradictions(
    denials: list[_Clause], others: list[_Clause], text: tuple[Sentence, ...]
) -> Iterator[tuple[_Clause, _Clause]]:
    """Pair each denial with a clause of the other text that states what it denies.

    `text` has the denials. What it states itself is only qualified by them.
    """
    if not any(denial.denied for denial in denials):
        return
    denied_by_others = {term for other in others for term in other.denied[:2]}
    own_statements = [clause.terms for clause in _read_clauses(text) if not clause.denied]
    statements = [
        other
        for other in others
        if not other.denied and not any(other.terms <= own for own in own_statements)
    ]
    for denial in denials:
        if not denial.denied or denied_by_others.intersection(denial.denied):
            continue
        for statement in statements:
            shared = statement.terms.intersection(denial.denied)
            is_about_the_same = len(shared) >= 2 or len(statement.terms) <= 2
            if denial.denied[0] in shared and is_about_the_same:
                yield denial, statement
                break
