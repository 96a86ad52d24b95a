"""Tells a corrected spelling from another word."""

from mcpver.diff.wording.alignment import count_common_ends, find_differences
from mcpver.diff.wording.lexicon import REAL_WORDS
from mcpver.diff.wording.terms import find_opposites, stem_word
from mcpver.diff.wording.tokens import Token, list_keys, list_words

# Measuring the distance is quadratic, and nothing this long is a word.
_MAX_WORD_LENGTH = 40


def differs_only_in_spelling(old_text: str, new_text: str) -> bool:
    """Tell whether two texts have the same words, whatever their spelling, case and punctuation."""
    old, new = map(list_words, _remove_common_sentences(old_text, new_text))
    return all(
        is_respelling(old[stretch.old_start : stretch.old_end], new[stretch.new_start : stretch.new_end])
        for stretch in find_differences(list_keys(old), list_keys(new))
    )


def _remove_common_sentences(old_text: str, new_text: str) -> tuple[str, str]:
    """Cut off the sentences with which both texts start and end, so that a small edit is quick to read."""
    old, new = old_text.split(". "), new_text.split(". ")
    head, tail = count_common_ends(old, new)
    return ". ".join(old[head : len(old) - tail]), ". ".join(new[head : len(new) - tail])


def is_respelling(old: list[Token], new: list[Token]) -> bool:
    """Tell whether two runs of tokens are the same words, spelled differently."""
    if len(old) == len(new):
        return all(map(_is_typo, old, new))
    # "e-mail" and "email", "white space" and "whitespace".
    is_prose = all(token.role in ("word", "unit") for token in old + new)
    return is_prose and _join_text(old) == _join_text(new)


def _join_text(tokens: list[Token]) -> str:
    return "".join(token.text for token in tokens).lower()


def _is_typo(old: Token, new: Token) -> bool:
    old_word, new_word = old.text.lower(), new.text.lower()
    roles = {old.role, new.role}
    if {old_word, new_word} == {"a", "an"} or old.key == new.key:
        return True
    is_shuffled = sorted(old_word) == sorted(new_word) and old_word[0] == new_word[0]
    if old.role == "word" and new.role == "negation" and is_shuffled:
        return True  # "nto" became "not".
    if old.role == new.role != "word" or roles & {"number", "negation"}:
        return False
    if old_word == new_word:
        return True
    if "identifier" in roles or old.text.isupper() or not (old_word + new_word).isalpha():
        return False
    return not _are_different_words(old_word, new_word) and _are_spelled_alike(old_word, new_word)


def _are_different_words(old: str, new: str) -> bool:
    """Tell whether both are real words: two forms of one word, opposites, or common neighbours."""
    if stem_word(old) == stem_word(new) or find_opposites([old], [new]):
        return True
    return {old.removesuffix("s"), new.removesuffix("s")} <= REAL_WORDS


def _are_spelled_alike(old: str, new: str) -> bool:
    if sorted(old) == sorted(new) and _count_edits(old, new) == 1:
        return True
    allowed = _count_allowed_edits(old, new)
    # Words that start differently often have opposite prefixes, in any language.
    if old[:allowed] != new[:allowed] or abs(len(old) - len(new)) > allowed:
        return False
    return min(len(old), len(new)) < _MAX_WORD_LENGTH and _count_edits(old, new) <= allowed


def _count_allowed_edits(old: str, new: str) -> int:
    shortest = min(len(old), len(new))
    if shortest >= 8:
        return 2
    if shortest >= 4 or (shortest == 3 and len(old) != len(new)):
        return 1
    return 0


def _count_edits(old: str, new: str) -> int:
    """Count the letters to insert, delete or replace. Swapping two neighbours counts as one edit."""
    rows = [list(range(len(new) + 1))]
    for i, old_letter in enumerate(old, 1):
        row = [i]
        for j, new_letter in enumerate(new, 1):
            replacement_cost = 0 if old_letter == new_letter else 1
            cost = min(row[-1] + 1, rows[-1][j] + 1, rows[-1][j - 1] + replacement_cost)
            is_swap = i > 1 and j > 1 and old_letter == new[j - 2] and new_letter == old[i - 2]
            if is_swap:
                cost = min(cost, rows[-2][j - 2] + 1)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]
