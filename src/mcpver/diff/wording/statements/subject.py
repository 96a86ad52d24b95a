"""Tells whether a text is still about the same thing, where no single statement shows a difference."""

from collections.abc import Iterator

from mcpver.diff.wording.revision import MAX_COMPARED, Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import Sentence, collect_terms
from mcpver.diff.wording.statements.actions import is_action

# Both shares must be reached, so that neither a shortening nor an addition counts.
_LOST_SHARE = 1 / 3
_GAINED_SHARE = 1 / 4
_FEW_TERMS = 2


def is_about_something_else(revision: Revision) -> bool:
    """Tell whether the two texts have no subject in common."""
    old, new = _omit_actions(revision.old_terms), _omit_actions(revision.new_terms)
    if revision.context.parameter and min(len(old), len(new)) < 3:
        return False
    return bool(old and new) and old <= revision.lost_terms and new <= revision.gained_terms


def find_replaced_content(revision: Revision) -> Iterator[Difference]:
    """Find words that gave way to others. That is a paraphrase or a new meaning, and no rule can tell which."""
    if max(len(revision.removed), len(revision.added)) > MAX_COMPARED:
        yield Difference("too much changed to compare", is_certain=False)
    if not (revision.old and revision.new):
        return
    old, new = revision.old[0].terms, revision.new[0].terms
    lost, gained = _omit_actions(old & revision.lost_terms), _omit_actions(new & revision.gained_terms)
    if lost and len(lost) == len(gained) == len(old - new) <= _FEW_TERMS:
        yield describe_difference(
            _spell_terms(lost, revision.old[0]), _spell_terms(gained, revision.new[0]), is_certain=False
        )
    elif _is_replaced(old, new, revision):
        yield Difference("its first sentence was rewritten", is_certain=False)
    elif _is_replaced(revision.old_terms, revision.new_terms, revision):
        yield Difference("much of it was rewritten", is_certain=False)


def _is_replaced(old: frozenset[str], new: frozenset[str], revision: Revision) -> bool:
    lost, gained = _omit_actions(old & revision.lost_terms), _omit_actions(new & revision.gained_terms)
    if not (lost and gained):
        return False
    return len(lost) >= len(old) * _LOST_SHARE and len(gained) >= len(new) * _GAINED_SHARE


def _omit_actions(terms: frozenset[str]) -> frozenset[str]:
    """Drop the verbs, which have many synonyms and are compared by their effect."""
    return frozenset(term for term in terms if not is_action(term))


def _spell_terms(terms: frozenset[str], sentence: Sentence) -> str:
    """Give the words of a sentence that have these terms."""
    return " ".join(
        word.strip(".,;:()`'\"") for word in sentence.claim.split() if terms & collect_terms(word)
    )
