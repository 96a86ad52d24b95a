"""Tells a typo from an addition from a change of meaning, by lexical rules.

Embeddings cannot: "does" and "does not" lie closer together than a word and its misspelling.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, product
from typing import NamedTuple
from unicodedata import normalize

from mcpver.diff.wording.alignment import find_differences
from mcpver.diff.wording.lexicon import DIRECTIONS, FILLER, PROMISES, REAL_WORDS
from mcpver.diff.wording.spelling import is_respelling
from mcpver.diff.wording.terms import find_opposites, normalise_word, stem_word
from mcpver.diff.wording.tokens import Token, tokenise
from mcpver.support.phrasing import show_value

# A text that loses more of its content words than this is rewritten.
_REWRITTEN_SHARE = 0.5
# In a longer edit, two opposites are more likely a coincidence than a reversal.
_SHORT_EDIT = 4
_MEDIUM_EDIT = 10
# In a text of up to this many tokens, a change of meaning is reported even if the text was rewritten.
_SHORT_TEXT = 12
_MAX_REMOVED_TOKENS = 1000
_CONJUNCTIONS = frozenset({"and", "or"})
# These are ordinary nouns too, so they count as units only when one takes another's place.
_COUNTED_THINGS = frozenset({"line", "word", "token", "character", "bit", "fraction"})


class WordingVerdict(NamedTuple):
    """The rule for an edit, and the words that follow the text's label in the message."""

    rule: str
    phrase: str


class _Edit(NamedTuple):
    old: list[Token]
    new: list[Token]
    # Does the same sentence go on, unchanged, after the edit?
    is_mid_sentence: bool


@lru_cache(maxsize=256)  # One edit often recurs in many tools.
def classify_edit(old: str, new: str, *, of_parameter: bool = False) -> WordingVerdict:
    """Decide what kind of edit turned the old text into the new one."""
    if old.split() == new.split():
        return WordingVerdict("metadata-changed", "changed in whitespace only")
    if normalize("NFC", old).split() == normalize("NFC", new).split():
        return WordingVerdict("metadata-changed", "changed only in how its accents are encoded")
    if not old.strip():
        return WordingVerdict("metadata-changed", "added")
    if not new.strip():
        return WordingVerdict("text-edited" if of_parameter else "text-rewritten", "deleted")
    return _classify_tokens(tokenise(old), tokenise(new))


def _classify_tokens(old: list[Token], new: list[Token]) -> WordingVerdict:
    edits = [edit for edit in _find_edits(old, new) if not is_respelling(edit.old, edit.new)]
    if not edits:
        return WordingVerdict("text-corrected", "changed in spelling, case or punctuation")
    evidence = next(_find_meaning_changes(edits, old, new), None)
    is_rewritten = _is_rewritten(edits, old, new)
    if evidence and (not is_rewritten or len(old) <= _SHORT_TEXT):
        return WordingVerdict("meaning-changed", f"changed meaning ({evidence})")
    if is_rewritten:
        return WordingVerdict("text-rewritten", "rewritten")
    return WordingVerdict("text-edited", "reworded" if any(edit.old for edit in edits) else "extended")


def _find_edits(old_tokens: list[Token], new_tokens: list[Token]) -> Iterator[_Edit]:
    """Line up the two texts, ignoring where their sentences end."""
    old = [token for token in old_tokens if token.role != "stop"]
    positions = [index for index, token in enumerate(new_tokens) if token.role != "stop"]
    new = [new_tokens[index] for index in positions]
    for old_start, old_end, new_start, new_end in find_differences(_list_keys(old), _list_keys(new)):
        is_mid_sentence = 0 < new_end < len(new) and positions[new_end] == positions[new_end - 1] + 1
        yield _Edit(old[old_start:old_end], new[new_start:new_end], is_mid_sentence)


def _list_keys(tokens: list[Token]) -> list[str]:
    return [token.key for token in tokens]


def _find_meaning_changes(edits: list[_Edit], old: list[Token], new: list[Token]) -> Iterator[str]:
    """Describe each sign that the meaning changed, the strongest first."""
    removed = [token for edit in edits for token in edit.old]
    added = [token for edit in edits for token in edit.new]
    removed_counts, added_counts = Counter(_list_keys(removed)), Counter(_list_keys(added))

    yield from _find_swaps(old, new)
    yield from _find_replacements_in_place(
        edits, removed_counts - added_counts, added_counts - removed_counts
    )
    yield from _find_negation_changes(edits, has_fewer_negations=removed_counts["not"] > added_counts["not"])

    only_in_old, only_in_new = _select_absent(removed, new), _select_absent(added, old)
    if max(len(only_in_old), len(only_in_new)) <= _SHORT_EDIT:
        # These may lie far apart, so only outright opposites count.
        yield from _describe_replacement(_find_opposite_tokens(only_in_old, only_in_new))
    yield from _find_removed_facts(only_in_old, new)


def _select_absent(tokens: list[Token], other_text: list[Token]) -> list[Token]:
    """Keep the tokens that are not filler, and that the other text has in no form."""
    stems = {stem_word(token.key) for token in other_text}
    return [token for token in tokens if stem_word(token.key) not in stems and token.key not in FILLER]


def _find_removed_facts(removed: list[Token], new: list[Token]) -> Iterator[str]:
    """Describe the numbers, units, identifiers and promises that the text no longer has."""
    new_text = " ".join(token.text for token in new).lower()
    for token in removed[:_MAX_REMOVED_TOKENS]:
        if token.role == "identifier" and not token.is_code and token.key.lower() in new_text:
            continue  # It only lost its quotes.
        is_fact = token.role in ("unit", "number", "identifier") and token.key not in _COUNTED_THINGS
        if (is_fact and not token.in_example) or token.key in PROMISES:
            yield f"{show_value(token.text, 40)} removed"


def _find_swaps(old: list[Token], new: list[Token]) -> Iterator[str]:
    """Describe two words of a sentence that changed places: harmless in a list, not in "from A to B"."""
    new_sentences = _index_sentences(new)
    for words, old_sentence in _index_sentences(old).items():
        new_sentence = new_sentences.get(words, old_sentence)
        moved = [index for index, token in enumerate(old_sentence) if token.key != new_sentence[index].key]
        if len(moved) != 2:
            continue
        stretch = old_sentence[moved[0] : moved[1] + 1]
        if _does_order_matter(stretch):
            yield f"{show_value(stretch[0].text, 30)} and {show_value(stretch[-1].text, 30)} changed places"


def _does_order_matter(stretch: list[Token]) -> bool:
    first, *between, last = stretch
    keys = set(_list_keys(between))
    if keys & DIRECTIONS:
        return True
    if first.role == last.role != "word":
        return any(token.role != first.role and token.key not in _CONJUNCTIONS for token in between)
    is_choice = bool(keys & _CONJUNCTIONS) and len(between) < 3
    return not is_choice and bool(find_opposites([first.key], [last.key]))


def _index_sentences(tokens: list[Token]) -> dict[tuple[str, ...], list[Token]]:
    """Map the sorted words of each sentence to the sentence."""
    sentences = {}
    for is_stop, run in groupby(tokens, lambda token: token.role == "stop"):
        if not is_stop:
            sentence = list(run)
            sentences[tuple(sorted(_list_keys(sentence)))] = sentence
    return sentences


def _find_replacements_in_place(edits: list[_Edit], fewer: Counter[str], more: Counter[str]) -> Iterator[str]:
    """Describe each edit that replaces an important token.

    `fewer` and `more` have the keys that the whole text now has less often, and more often.
    """
    for edit in edits:
        old_keys, new_keys = set(_list_keys(edit.old)), set(_list_keys(edit.new))
        removed = [token for token in edit.old if token.key in fewer and token.key not in new_keys]
        added = [token for token in edit.new if token.key in more and token.key not in old_keys]
        yield from _describe_replacement(_find_replacement(removed, added, max(len(edit.old), len(edit.new))))


def _describe_replacement(pair: tuple[str, str] | None) -> Iterator[str]:
    if pair:
        old, new = pair
        yield f"{show_value(old, 30)} became {show_value(new, 30)}"


def _find_replacement(removed: list[Token], added: list[Token], edit_length: int) -> tuple[str, str] | None:
    """Find an important token and the one that took its place. A longer edit needs stronger evidence."""
    if edit_length > _MEDIUM_EDIT:
        return None
    if edit_length > _SHORT_EDIT:
        return _find_opposite_tokens(removed, added)
    for old, new in product(removed, added):
        are_acronyms = edit_length == 1 and _is_acronym(old.text) and _is_acronym(new.text)
        if are_acronyms or _are_facts_of_one_kind(old, new):
            return old.text, new.text
    return find_opposites(_list_keys(removed), _list_keys(added))


def _find_opposite_tokens(removed: list[Token], added: list[Token]) -> tuple[str, str] | None:
    return find_opposites(
        [token.key for token in removed if token.key not in FILLER],
        [token.key for token in added if token.key not in FILLER],
    )


def _are_facts_of_one_kind(old: Token, new: Token) -> bool:
    """Tell whether both are numbers, units, identifiers or signs."""
    are_numbers = old.key.isdigit() and new.key.isdigit()
    are_signs = not any(char.isalnum() for char in old.text + new.text) and "word" not in (old.role, new.role)
    return old.role == new.role != "word" or are_numbers or are_signs


def _is_acronym(text: str) -> bool:
    return text.isupper() and 2 < len(text) < 6 and text.lower() not in FILLER | REAL_WORDS


def _find_negation_changes(edits: list[_Edit], *, has_fewer_negations: bool) -> Iterator[str]:
    """Describe the negations that were removed or added. `has_fewer_negations` is about the whole text."""
    old_spellings = [token.text.lower() for edit in edits for token in _select_negations(edit.old)]
    new_spellings = [token.text.lower() for edit in edits for token in _select_negations(edit.new)]
    if sorted([old_spellings, new_spellings]) == [["no"], ["not"]]:
        return  # "No user is found" says what "the user is not found" says.
    for edit in edits:
        removed, added = _select_negations(edit.old), _select_negations(edit.new)
        if len(removed) > len(added) and (len(edit.old) <= 3 or has_fewer_negations):
            yield f"{show_value(removed[0].text)} removed"
        if len(added) > len(removed) and _negates_old_words(edit, added[-1]):
            yield f"{show_value(added[-1].text)} added"


def _select_negations(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if token.role == "negation"]


def _negates_old_words(edit: _Edit, negation: Token) -> bool:
    """Tell whether an added negation reverses words that were there. One in a whole new clause does not."""
    longest_reversal = _SHORT_EDIT if edit.old else 1
    if len(edit.new) <= longest_reversal:
        return True
    following = edit.new[::-1].index(negation)
    if not edit.is_mid_sentence or following > 2:
        return False
    return all(token.role != "identifier" for token in edit.new[-following - 1 :])


def _is_rewritten(edits: list[_Edit], old: list[Token], new: list[Token]) -> bool:
    old_terms, new_terms = _collect_content_terms(old), _collect_content_terms(new)
    removed = _collect_content_terms([token for edit in edits for token in edit.old]) - new_terms
    threshold = len(old_terms) * _REWRITTEN_SHARE
    if old_terms and len(removed) >= threshold and len(new_terms - old_terms) > 3:
        return True
    # One word for another is a light edit even in a text of two.
    return len(removed) > threshold and (len(removed) > 1 or removed == old_terms)


def _collect_content_terms(tokens: list[Token]) -> set[str]:
    return {
        normalise_word(token.key.lower())
        for token in tokens
        if token.role != "stop" and token.key not in FILLER
    }
