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
_LOST_SHARE = 0.5
# In a longer edit, two opposites are more likely a coincidence than a reversal.
_SHORT_EDIT = 4
_MEDIUM_EDIT = 10
_JOINS = frozenset({"and", "or"})
# Nouns in their own right: they measure something only when one takes another's place.
_COUNTED_THINGS = frozenset({"line", "word", "token", "character", "bit", "fraction"})


class WordingVerdict(NamedTuple):
    rule: str
    phrase: str


class _Edit(NamedTuple):
    old: list[Token]
    new: list[Token]
    # Does the same sentence go on, unchanged, after the edit?
    mid_sentence: bool


@lru_cache(maxsize=256)  # One edit often recurs in many tools.
def classify_edit(old: str, new: str, *, of_parameter: bool = False) -> WordingVerdict:
    if old.split() == new.split():
        return WordingVerdict("metadata-changed", "changed in whitespace only")
    if normalize("NFC", old).split() == normalize("NFC", new).split():
        return WordingVerdict("metadata-changed", "changed only in how its accents are encoded")
    if not old.strip():
        return WordingVerdict("metadata-changed", "added")
    if not new.strip():
        return WordingVerdict("text-edited" if of_parameter else "text-rewritten", "deleted")
    before, after = tokenise(old), tokenise(new)
    edits = [edit for edit in _edits(before, after) if not is_respelling(edit.old, edit.new)]
    if not edits:
        return WordingVerdict("text-corrected", "changed in spelling, case or punctuation")
    shift = next(_shifts(edits, before, after), None)
    rewritten = _is_rewritten(edits, before, after)
    if shift and not (rewritten and len(before) > 12):
        return WordingVerdict("meaning-changed", f"changed meaning ({shift})")
    if rewritten:
        return WordingVerdict("text-rewritten", "rewritten")
    return WordingVerdict("text-edited", "reworded" if any(edit.old for edit in edits) else "extended")


def _edits(before: list[Token], after: list[Token]) -> Iterator[_Edit]:
    old = [token for token in before if token.role != "stop"]
    positions = [index for index, token in enumerate(after) if token.role != "stop"]
    new = [after[index] for index in positions]
    for a, b, c, d in find_differences([token.key for token in old], [token.key for token in new]):
        yield _Edit(old[a:b], new[c:d], 0 < d < len(new) and positions[d] == positions[d - 1] + 1)


def _shifts(edits: list[_Edit], before: list[Token], after: list[Token]) -> Iterator[str]:
    """Evidence that the meaning changed, the most telling first."""
    removed = [token for edit in edits for token in edit.old]
    added = [token for edit in edits for token in edit.new]
    lost, gained = Counter(t.key for t in removed), Counter(t.key for t in added)
    lost, gained = lost - gained, gained - lost
    yield from _swaps(before, after)
    for edit in edits:
        old_keys, new_keys = {t.key for t in edit.old}, {t.key for t in edit.new}
        went = [token for token in edit.old if token.key in lost and token.key not in new_keys]
        came = [token for token in edit.new if token.key in gained and token.key not in old_keys]
        if pair := _replacement(went, came, max(len(edit.old), len(edit.new))):
            yield _became(pair)
    yield from _negation_shifts(edits, balance=lost["not"] - gained["not"])
    old_stems, new_stems = ({stem_word(token.key) for token in tokens} for tokens in (before, after))
    gone = [token for token in removed if stem_word(token.key) not in new_stems and token.key not in FILLER]
    fresh = [token for token in added if stem_word(token.key) not in old_stems and token.key not in FILLER]
    if pair := _replacement(gone, fresh, _MEDIUM_EDIT if max(len(gone), len(fresh)) <= _SHORT_EDIT else 100):
        yield _became(pair)
    remaining = " ".join(token.text for token in after).lower()
    for token in gone[:1000]:
        if token.role == "identifier" and not token.is_code and token.key.lower() in remaining:
            continue  # It only lost its quotes.
        is_fact = token.role in ("unit", "number", "identifier") and token.key not in _COUNTED_THINGS
        if (is_fact and not token.in_example) or token.key in PROMISES:
            yield f"{show_value(token.text, 40)} removed"


def _became(pair: tuple[str, str]) -> str:
    return f"{show_value(pair[0], 30)} became {show_value(pair[1], 30)}"


def _swaps(before: list[Token], after: list[Token]) -> Iterator[str]:
    """Two words of a sentence that changed places: harmless in a list, not in "from A to B"."""
    old_sentences, new_sentences = _sentences(before), _sentences(after)
    for words, old in old_sentences.items():
        new = new_sentences.get(words, old)
        moved = [index for index in range(len(old)) if old[index].key != new[index].key]
        if len(moved) == 2 and _order_matters(old[moved[0] : moved[1] + 1]):
            yield f"{show_value(old[moved[0]].text, 30)} and {show_value(old[moved[1]].text, 30)} changed places"


def _order_matters(stretch: list[Token]) -> bool:
    first, *between, last = stretch
    keys = {token.key for token in between}
    if keys & DIRECTIONS:
        return True
    if first.role == last.role != "word":
        return any(token.role != first.role and token.key not in _JOINS for token in between)
    is_choice = bool(keys & _JOINS) and len(between) < 3
    return not is_choice and bool(find_opposites([first.key], [last.key]))


def _sentences(tokens: list[Token]) -> dict[tuple[str, ...], list[Token]]:
    """By their words, in any order."""
    runs = (list(run) for is_stop, run in groupby(tokens, lambda token: token.role == "stop") if not is_stop)
    return {tuple(sorted(token.key for token in run)): run for run in runs}


def _replacement(went: list[Token], came: list[Token], length: int) -> tuple[str, str] | None:
    """A token that carries weight, and the one that took its place in an edit of `length` tokens."""
    if length > _MEDIUM_EDIT:
        return None
    if length > _SHORT_EDIT:
        return find_opposites(*([t.key for t in tokens if t.key not in FILLER] for tokens in (went, came)))
    for old, new in product(went, came):
        numbers = old.key.isdigit() and new.key.isdigit()
        acronyms = length == 1 and all(_is_acronym(token.text) for token in (old, new))
        signs = not any(char.isalnum() for char in old.text + new.text) and "word" not in (old.role, new.role)
        if old.role == new.role != "word" or numbers or acronyms or signs:
            return old.text, new.text
    return find_opposites((token.key for token in went), (token.key for token in came))


def _is_acronym(text: str) -> bool:
    return text.isupper() and 2 < len(text) < 6 and text.lower() not in FILLER | REAL_WORDS


def _negation_shifts(edits: list[_Edit], balance: int) -> Iterator[str]:
    """`balance` is how many negations the whole text lost."""
    spellings = [
        [t.text.lower() for side in sides for t in side if t.role == "negation"]
        for sides in ([e.old for e in edits], [e.new for e in edits])
    ]
    if sorted(spellings) == [["no"], ["not"]]:
        return  # "No user is found" says what "the user is not found" says.
    for edit in edits:
        lost, gained = ([token for token in tokens if token.role == "negation"] for tokens in edit[:2])
        if len(lost) > len(gained) and (len(edit.old) <= 3 or balance > 0):
            yield f"{show_value(lost[0].text)} removed"
        # A negation inside a whole new clause is an addition; one that lands on old words reverses them.
        if len(gained) > len(lost):
            since = edit.new[-1::-1].index(gained[-1])
            lands = (
                edit.mid_sentence
                and since <= 2
                and all(t.role != "identifier" for t in edit.new[-since - 1 :])
            )
            if lands or len(edit.new) <= (_SHORT_EDIT if edit.old else 1):
                yield f"{show_value(gained[-1].text)} added"


def _is_rewritten(edits: list[_Edit], before: list[Token], after: list[Token]) -> bool:
    def content(tokens: list[Token]) -> set[str]:
        return {
            normalise_word(token.key.lower())
            for token in tokens
            if token.role != "stop" and token.key not in FILLER
        }

    old = content(before)
    lost = content([token for edit in edits for token in edit.old]) - content(after)
    if old and len(lost) >= len(old) * _LOST_SHARE and len(content(after) - old) > 3:
        return True
    # One word for another is a light edit even in a text of two.
    return len(lost) > len(old) * _LOST_SHARE and (len(lost) > 1 or lost == old)
