"""Compares what two texts say that the tool does, and what it does it to."""

import re
from collections.abc import Iterator
from functools import cache

from mcpver.diff.wording.lexicon import CLAUSE_OPENERS, EFFECTS, HARMFUL_EFFECTS, RELATED_EFFECTS
from mcpver.diff.wording.revision import Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import collect_terms, split_clauses
from mcpver.diff.wording.terms import stem_word
from mcpver.support.lazy_pattern import LazyPattern

_WORD = LazyPattern(r"[a-z]+")
_PASSIVE = LazyPattern(r"\b(?:is|are|be|gets?) (?:\w+ly |also |then )?(\w+ed|sent)\b")
_SIDE_EFFECT_MARK = LazyPattern(
    r"\b(?:also|now|then|afterwards|additionally|permanently|automatically)\b", re.I
)


def compare_actions(revision: Revision) -> Iterator[Difference]:
    """Find another action in the first sentence, or a harmful one that the old text did not mention."""
    if revision.old and revision.new and not revision.context.parameter:
        yield from _compare_first_verbs(revision)
        yield from _find_new_harm(revision)


def _compare_first_verbs(revision: Revision) -> Iterator[Difference]:
    old, new = _find_first_word(revision.old[0].claim), _find_first_word(revision.new[0].claim)
    old_effect, new_effect = _get_effect(old), _get_effect(new)
    is_kept = old_effect in _find_effects(revision.new[0].claim)
    if old_effect == new_effect or (is_kept and new_effect not in HARMFUL_EFFECTS):
        return
    if old_effect and new_effect:
        yield describe_difference(old, new, is_certain=are_different_actions(old, new))
    elif collect_terms(old) & revision.lost_terms and collect_terms(new) & revision.gained_terms:
        yield describe_difference(old, new, is_certain=False)


def _find_new_harm(revision: Revision) -> Iterator[Difference]:
    if not revision.added:
        return
    new_harms = HARMFUL_EFFECTS - _find_effects(revision.old_text)
    for sentence in revision.added:
        is_first = sentence == revision.new[0]
        is_certain = is_first or bool(_SIDE_EFFECT_MARK.search(sentence.claim))
        clauses = split_clauses(sentence.claim)
        for clause in clauses[1:] if is_first else clauses:
            if " " not in clause:
                continue  # A word alone is a member of a list, such as "email".
            verb = _find_first_word(clause)
            # "Deletes" states what the tool does, and "delete" may be advice.
            if _get_effect(verb) in new_harms and (is_certain or verb.endswith("s")):
                yield describe_difference("", clause, is_certain=is_certain)
            elif (passive := _PASSIVE.search(clause)) and _get_effect(passive[1]) in new_harms:
                yield describe_difference("", clause, is_certain=False)


def are_different_actions(old: str, new: str) -> bool:
    """Tell whether both words are verbs for things that tools do, and cannot describe the same tool."""
    effects = {_get_effect(old), _get_effect(new)}
    return len(effects) == 2 and "" not in effects and effects not in RELATED_EFFECTS


def is_deletion(sentence: str) -> bool:
    """Tell whether a sentence starts with a verb for deleting."""
    return _get_effect(_find_first_word(sentence)) == "delete"


def is_action(term: str) -> bool:
    """Tell whether a term is a verb for something that tools do."""
    return term in _index_effects()


def omit_actions(terms: frozenset[str]) -> frozenset[str]:
    """Drop the verbs, which have many synonyms and are compared by their effect."""
    return terms.difference(_index_effects())


@cache
def _index_effects() -> dict[str, str]:
    return {stem_word(verb): effect for verb, effect in EFFECTS.items()}


def _get_effect(word: str) -> str:
    return _index_effects().get(stem_word(word), "")


def _find_effects(text: str) -> set[str]:
    return {_get_effect(word) for word in set(_WORD.findall(text.lower()))} - {""}


def _find_first_word(clause: str) -> str:
    """Give the word with which a clause really starts, which in a tool's description is usually its verb."""
    words = _WORD.findall(clause.lower())
    return next((word for word in words if word not in CLAUSE_OPENERS and not word.endswith("ly")), "")
