"""Finds an important word that was replaced, removed or moved in a sentence that otherwise stays."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from msgspec import Struct

from mcpver.diff.wording.alignment import find_differences
from mcpver.diff.wording.lexicon import DIRECTIONS, FILLER, REAL_WORDS
from mcpver.diff.wording.revision import Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import collect_terms
from mcpver.diff.wording.spelling import is_respelling
from mcpver.diff.wording.statements.actions import are_different_actions
from mcpver.diff.wording.terms import find_opposites, stem_word
from mcpver.diff.wording.tokens import Token, list_keys, list_words
from mcpver.support.phrasing import show_value
from mcpver.support.words import split_words

# In a longer edit, two opposites are more likely a coincidence than a reversal.
_SHORT_EDIT = 4
_MEDIUM_EDIT = 8
_EVERYTHING = frozenset({"all", "every", "any"})
_CONJUNCTIONS = frozenset({"and", "or"})


class _Edit(Struct, frozen=True):
    old: list[Token]
    new: list[Token]


def compare_edited_sentences(revision: Revision) -> Iterator[Difference]:
    """Find the signs of another meaning in each sentence that was edited."""
    for old_sentence, new_sentence in revision.pairs:
        old, new = list_words(old_sentence.claim), list_words(new_sentence.claim)
        edits = [edit for edit in _find_edits(old, new) if not is_respelling(edit.old, edit.new)]
        yield from _find_swap(old, new)
        yield from _find_replacements(edits)
        yield from _find_negation_changes(edits)
        if len(edits) == 1 and list_keys(edits[0].old + edits[0].new) == ["only"]:
            yield describe_difference("only", "") if edits[0].old else describe_difference("", "only")


def _find_edits(old: list[Token], new: list[Token]) -> Iterator[_Edit]:
    for old_start, old_end, new_start, new_end in find_differences(list_keys(old), list_keys(new)):
        yield _Edit(old[old_start:old_end], new[new_start:new_end])


def _find_swap(old: list[Token], new: list[Token]) -> Iterator[Difference]:
    """Find two words that changed places: harmless in a list, but not in "from A to B"."""
    if sorted(list_keys(old)) != sorted(list_keys(new)):
        return
    moved = [index for index, token in enumerate(old) if token.key != new[index].key]
    if len(moved) == 2 and _does_order_matter(old[moved[0] : moved[1] + 1]):
        first, last = (show_value(old[index].text, 30) for index in moved)
        yield Difference(f"{first} and {last} changed places", is_certain=True)


def _does_order_matter(stretch: list[Token]) -> bool:
    first, *between, last = stretch
    keys = set(list_keys(between))
    if keys & DIRECTIONS:
        return True
    if first.role == last.role != "word":
        return any(token.role != first.role and token.key not in _CONJUNCTIONS for token in between)
    is_choice = bool(keys & _CONJUNCTIONS) and len(between) < 3
    return not is_choice and bool(find_opposites([first.key], [last.key]))


def _find_replacements(edits: list[_Edit]) -> Iterator[Difference]:
    """Find each edit that puts another number, name or value, or an opposite, in the place of one."""
    removed_counts = Counter(token.key for edit in edits for token in edit.old)
    added_counts = Counter(token.key for edit in edits for token in edit.new)
    fewer, more = removed_counts - added_counts, added_counts - removed_counts
    for edit in edits:
        removed = [token for token in edit.old if token.key in fewer]
        added = [token for token in edit.new if token.key in more]
        length = max(len(edit.old), len(edit.new))
        yield from _pair_replacements(removed, added, length, is_only_edit=len(edits) == 1)
    lost, gained = _select_content(fewer, more), _select_content(more, fewer)
    # These may lie far apart, so only outright opposites count.
    if max(len(lost), len(gained)) <= _SHORT_EDIT and (opposites := find_opposites(lost, gained)):
        yield describe_difference(*opposites)


def _select_content(keys: Counter[str], others: Counter[str]) -> list[str]:
    """Keep the keys that are not filler, and that are not among the others in any form."""
    stems = {stem_word(key) for key in others}
    return [key for key in keys if key not in FILLER and stem_word(key) not in stems]


def _pair_replacements(
    removed: list[Token], added: list[Token], edit_length: int, *, is_only_edit: bool
) -> Iterator[Difference]:
    """Pair each important token with the one that took its place. A longer edit needs stronger evidence."""
    if edit_length > _MEDIUM_EDIT:
        return
    added_words = {word for token in added if token.text.isalpha() for word in split_words(token.text)}
    for old, new in product(removed, added):
        if len(added) > 1 and added_words.issuperset(split_words(old.text) or [old.text]):
            continue  # A name is now spelled out as a title.
        are_acronyms = edit_length == 1 and _is_acronym(old.text) and _is_acronym(new.text)
        are_actions = edit_length == 1 and are_different_actions(old.key, new.key)
        is_narrowed = (
            len(removed) == 1
            and len(added) <= 2
            and old.key in _EVERYTHING
            and bool(collect_terms(new.text) - _EVERYTHING)
        )
        if are_acronyms or are_actions or is_narrowed or _are_facts_of_one_kind(old, new):
            # A link to documentation moves without any change to the tool.
            is_link = "://" in old.text
            # Among many other words, two names need not stand for the same thing.
            is_loose = old.role == "identifier" and edit_length > _SHORT_EDIT
            yield describe_difference(old.text, new.text, is_certain=not (is_link or is_loose))
    keys = [list_keys(removed), list_keys(added)]
    if edit_length > 1:
        keys = [[key for key in side if key not in FILLER] for side in keys]
    if opposites := find_opposites(*keys):
        # In a sentence that was reworded, "and" and "or" often join the same list.
        is_loose = edit_length > _SHORT_EDIT or (
            not is_only_edit and (edit_length > 1 or opposites[0] in _CONJUNCTIONS)
        )
        yield describe_difference(*opposites, is_certain=not is_loose)


def _are_facts_of_one_kind(old: Token, new: Token) -> bool:
    """Tell whether both are numbers, units, identifiers or signs."""
    are_numbers = old.key.isdigit() and new.key.isdigit()
    are_signs = not any(char.isalnum() for char in old.text + new.text) and "word" not in (old.role, new.role)
    return old.role == new.role != "word" or are_numbers or are_signs


def _is_acronym(text: str) -> bool:
    return text.isupper() and 2 < len(text) < 6 and text.lower() not in FILLER | REAL_WORDS


def _find_negation_changes(edits: list[_Edit]) -> Iterator[Difference]:
    """Find a negation that was put before words that stay, or taken from them."""
    if any(token.key == "omitted" for edit in edits for token in edit.old + edit.new):
        return  # "If omitted" and "without it" say the same.
    old_count = sum(len(_select_negations(edit.old)) for edit in edits)
    new_count = sum(len(_select_negations(edit.new)) for edit in edits)
    for edit in edits:
        removed, added = _select_negations(edit.old), _select_negations(edit.new)
        if old_count > new_count and removed and _negates_what_stays(edit, edit.old):
            yield describe_difference(removed[0].text, "")
        if new_count > old_count and added and _negates_what_stays(edit, edit.new):
            yield describe_difference("", added[-1].text)


def _select_negations(tokens: list[Token]) -> list[Token]:
    # "None" is more often a value than a negation.
    return [token for token in tokens if token.role == "negation" and token.text.lower() != "none"]


def _negates_what_stays(edit: _Edit, side: list[Token]) -> bool:
    """Tell a reversal from a whole clause, such as "but not its backups", that came or went."""
    if len(side) == 1 or (edit.old and edit.new and len(side) <= 3):
        return True
    content = [token for token in side if token.key not in FILLER and token.key != "longer"]
    return content[-1].role == "negation"
