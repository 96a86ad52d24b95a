"""Compares what two texts say that the tool does, and what it does it to."""

import re
from collections.abc import Iterator
from functools import cache

from mcpver.diff.wording.lexicon import EFFECTS, HARMFUL_EFFECTS, RELATED_EFFECTS
from mcpver.diff.wording.revision import Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import split_clauses
from mcpver.diff.wording.terms import stem_word

_WORD = re.compile(r"[a-z]+")
# These may stand before the verb of a clause.
_OPENERS = frozenset(
    {
        "a",
        "and",
        "also",
        "it",
        "this",
        "the",
        "tool",
        "call",
        "use",
        "to",
        "will",
        "then",
        "now",
        "note",
        "that",
    }
    | {"afterwards", "always", "operation", "is", "used"}
)
_SIDE_EFFECT_MARK = re.compile(
    r"\b(?:also|now|then|afterwards|additionally|permanently|automatically)\b", re.I
)


def compare_actions(revision: Revision) -> Iterator[Difference]:
    """Find another action in the first sentence, or a harmful one that the old text did not mention."""
    if revision.context.parameter or not (revision.old and revision.new):
        return
    old_effects, new_effects = _find_effects(revision.old_text), _find_effects(revision.new[0].claim)
    old_verb, new_verb = _find_verb(revision.old[0].claim), _find_verb(revision.new[0].claim)
    if old_verb and new_verb:
        is_kept = _get_effect(old_verb) in new_effects and _get_effect(new_verb) not in HARMFUL_EFFECTS
        if are_different_actions(old_verb, new_verb) and not is_kept:
            yield describe_difference(old_verb, new_verb)
    for sentence in revision.added:
        is_marked = sentence is revision.new[0] or bool(_SIDE_EFFECT_MARK.search(sentence.claim))
        for clause in split_clauses(sentence.claim):
            verb = _find_verb(clause)
            is_stated = verb.endswith("s") or is_marked
            is_paraphrase = verb == new_verb and bool(old_verb) and not are_different_actions(old_verb, verb)
            if is_stated and not is_paraphrase and _get_effect(verb) in HARMFUL_EFFECTS - old_effects:
                yield describe_difference("", clause, is_certain=is_marked)


def are_different_actions(old: str, new: str) -> bool:
    """Tell whether both words are verbs for things that tools do, and cannot describe the same tool."""
    effects = {_get_effect(old), _get_effect(new)}
    return len(effects) == 2 and "" not in effects and effects not in RELATED_EFFECTS


def is_action(term: str) -> bool:
    """Tell whether a term is a verb for something that tools do."""
    return term in _index_effects()


@cache
def _index_effects() -> dict[str, str]:
    return {stem_word(verb): effect for verb, effect in EFFECTS.items()}


def _get_effect(word: str) -> str:
    return _index_effects().get(stem_word(word), "")


def _find_effects(text: str) -> set[str]:
    return {_get_effect(word) for word in _WORD.findall(text.lower())}


def _find_verb(clause: str) -> str:
    """Give the verb with which a clause starts, or "" if it starts with no known one."""
    for word in _WORD.findall(clause.lower()):
        if word not in _OPENERS and not word.endswith("ly"):
            return word if _get_effect(word) and not word.endswith(("ed", "ing")) else ""
    return ""
