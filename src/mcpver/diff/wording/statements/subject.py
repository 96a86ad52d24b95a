"""Tells whether a text is still about the same thing, where no single statement shows a difference."""

from collections.abc import Iterator

from mcpver.diff.wording.alignment import find_differences
from mcpver.diff.wording.lexicon import FILLER
from mcpver.diff.wording.revision import MAX_COMPARED, Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import Sentence, collect_terms
from mcpver.diff.wording.statements.actions import is_action, omit_actions
from mcpver.diff.wording.terms import stem_word
from mcpver.diff.wording.tokens import list_keys, list_words

# Both shares must be reached, so that neither a shortening nor an addition counts.
_LOST_SHARE = 1 / 3
_GAINED_SHARE = 1 / 4
_FEW_WORDS = 3


def is_about_something_else(revision: Revision) -> bool:
    """Tell whether the two texts have no subject in common."""
    old, new = omit_actions(revision.old_terms), omit_actions(revision.new_terms)
    if revision.context.parameter and min(len(old), len(new)) < 3:
        return False
    return bool(old and new) and old <= revision.lost_terms and new <= revision.gained_terms


def find_replaced_content(revision: Revision) -> Iterator[Difference]:
    """Find words that gave way to others. That is a paraphrase or a new meaning, and no rule can tell which."""
    if max(len(revision.removed), len(revision.added)) > MAX_COMPARED:
        yield Difference("too much changed to compare", is_certain=False)
    if not (revision.old and revision.new):
        return
    for old, new in revision.pairs:
        yield from _find_exchanged_words(old, new, revision)
    if _is_replaced(revision.old[0].terms, revision.new[0].terms, revision):
        yield Difference("its first sentence was rewritten", is_certain=False)
    elif _is_replaced(revision.old_terms, revision.new_terms, revision):
        yield Difference("much of it was rewritten", is_certain=False)
    elif revision.is_targeted and omit_actions(revision.gained_terms):
        # The first sentence names the subject, and the later ones state how it behaves.
        for sentence in revision.old[1:]:
            if lost := omit_actions(sentence.terms & revision.lost_terms):
                yield describe_difference(_spell_terms(lost, sentence), "", is_certain=False)


def _find_exchanged_words(old: Sentence, new: Sentence, revision: Revision) -> Iterator[Difference]:
    """Find words that took the place of others in a sentence that otherwise stays."""
    lost, gained = omit_actions(old.terms - new.terms), omit_actions(new.terms - old.terms)
    if not (lost and gained) or len(lost) > len(old.terms & new.terms):
        return
    is_certain = len(revision.removed) == len(revision.added) == 1 and _is_one_noun_exchanged(old, new)
    if is_certain or (lost & revision.lost_terms and gained & revision.gained_terms):
        yield describe_difference(_spell_terms(lost, old), _spell_terms(gained, new), is_certain=is_certain)


def _is_one_noun_exchanged(old: Sentence, new: Sentence) -> bool:
    """Tell whether the only edit names another thing. A text is seldom edited just for a synonym."""
    old_words, new_words = list_words(old.text), list_words(new.text)
    stretches = find_differences(list_keys(old_words), list_keys(new_words))
    if len(stretches) != 1:
        return False
    [stretch] = stretches
    exchanged = (
        old_words[stretch.old_start : stretch.old_end] + new_words[stretch.new_start : stretch.new_end]
    )
    following = list_keys(old_words[stretch.old_end : stretch.old_end + 1])
    # A word that ends its phrase is a noun. Before that come verbs and adjectives, with their many synonyms.
    is_object = (
        stretch.old_start == 1 and is_action(stem_word(old_words[0].key)) and exchanged[0].key.endswith("s")
    )
    ends_phrase = is_object or (stretch.old_start > 0 and set(following) <= FILLER | {"id"})
    return ends_phrase and len(exchanged) <= _FEW_WORDS and all(word.role == "word" for word in exchanged)


def _is_replaced(old: frozenset[str], new: frozenset[str], revision: Revision) -> bool:
    lost, gained = omit_actions(old & revision.lost_terms), omit_actions(new & revision.gained_terms)
    if not lost or len(gained) < len(lost) * _GAINED_SHARE:
        return False
    return len(lost) >= len(old) * _LOST_SHARE and len(gained) >= len(new) * _GAINED_SHARE


def _spell_terms(terms: frozenset[str], sentence: Sentence) -> str:
    """Give the words of a sentence that have these terms."""
    return " ".join(
        word.strip(".,;:()`'\"") for word in sentence.claim.split() if terms & collect_terms(word)
    )
