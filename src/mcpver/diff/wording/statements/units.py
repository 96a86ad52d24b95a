"""Compares the units that two texts state, and those that the names of parameters imply."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from msgspec import Struct

from mcpver.diff.wording.lexicon import DIMENSIONS, UNITS
from mcpver.diff.wording.revision import Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import CACHED_SENTENCES, Sentence, join_claims
from mcpver.diff.wording.tokens import Token, tokenise
from mcpver.support.lazy_pattern import LazyPattern
from mcpver.support.words import split_words

_UNITS_IN_OTHER_WORDS = {
    LazyPattern(pattern, re.IGNORECASE): unit
    for pattern, unit in {
        r"\b(?:smallest|minor|lowest|fractional)(?: \w+)? (?:units?|denomination)\b|\bsub-?units\b": "cents",
        r"\b(?:hundredths?|1/100(?:th)?s?) of (?:a|an|one|the) (?:US )?(?:dollar|euro|pound|currency)": "cents",
        r"\b(?:thousandths?|1/1000(?:th)?s?) of (?:a|one) second|\bmilli[- ]seconds?": "milliseconds",
        r"\bmajor(?: currency)? units?\b": "dollars",
        r"(?<= )\(s\)": "in seconds",
        r"\bbasis points?\b": "bps",
        # The currency of an amount in cents is no second unit.
        r"\b(?:USD|EUR|dollar|euro)[ -]cents\b|\bcents \(?(?:USD|EUR)\b": "cents",
    }.items()
}
# After one of these, a unit is the one in which a value is given.
_DECLARING_WORDS = frozenset({"in", "as", "of", "unit", "units"})
_QUALIFIERS = frozenset(
    {"whole", "us", "integer", "decimal", "fractional", "the", "a", "an", "unix", "epoch"}
)
# These are ordinary nouns too, so that their absence says nothing.
_ORDINARY_NOUNS = DIMENSIONS["text"] | {"fraction", "bit", "day", "week", "month", "year", "degree"}
_AMOUNT = LazyPattern(r"(?<![\w.])\d{1,15}(?:\.\d{1,6})?\b")
_UNIT_SCALES = [Decimal(scale) for scale in ("0.001", "0.01", "100", "1000")]
_DIMENSION_OF = {unit: dimension for dimension, units in DIMENSIONS.items() for unit in units}


class _StatedUnits(Struct, frozen=True):
    """The units of one text, each with the first word that the text has for it."""

    # All that it mentions, also in an amount such as "30 seconds".
    mentioned: dict[str, str]
    # Those in which a value is given, as in "timeout in seconds" or "timeout (ms)".
    declared: dict[str, str]


def _read_units(text: str) -> _StatedUnits:
    """Read a text that has one sentence on each line."""
    units = _StatedUnits({}, {})
    for line in text.split("\n"):
        for token, is_declared in _find_unit_tokens(line):
            units.mentioned.setdefault(token.key, token.text)
            if is_declared:
                units.declared.setdefault(token.key, token.text)
    return units


@lru_cache(maxsize=CACHED_SENTENCES)
def _find_unit_tokens(sentence: str) -> tuple[tuple[Token, bool], ...]:
    """Give each unit of a sentence, and whether a value is given in it."""
    for pattern, unit in _UNITS_IN_OTHER_WORDS.items():
        sentence = pattern.sub(unit, sentence)
    found = []
    previous: Token | None = None
    for token in tokenise(sentence):
        if token.role == "unit" and token.key in _DIMENSION_OF:
            found.append((token, _declares_unit(previous, token)))
        if token.key not in _QUALIFIERS:
            previous = token
    return tuple(found)


def _declares_unit(previous: Token | None, unit: Token) -> bool:
    if previous is not None and previous.key in _DECLARING_WORDS:
        return True
    is_amount = previous is not None and (
        previous.role == "number" or previous.key in ("per", "1", "few", "several")
    )
    return not is_amount and unit.key not in _ORDINARY_NOUNS and unit.text.isalpha()


def compare_units(revision: Revision) -> Iterator[Difference]:
    """Find a unit that is now another, that contradicts a name, or that is no longer stated."""
    changed = revision.removed + revision.added
    if any(_find_unit_tokens(one.claim) or _find_unit_tokens(one.text) for one in changed):
        yield from _compare_stated_units(revision)
        yield from _compare_money_in_examples(revision)
    yield from _find_scaled_example(revision)


def _compare_stated_units(revision: Revision) -> Iterator[Difference]:
    old, new = _read_units(revision.old_text), _read_units(revision.new_text)
    named = _read_named_units(revision.context.parameter)
    gained = _read_units(join_claims(revision.added_for_old_calls))
    for unit, word in gained.declared.items():
        if unit not in old.declared and unit not in named:
            yield from _describe_new_unit(unit, word, old, new, revision)
    for unit, word in old.mentioned.items():
        if unit in new.mentioned or unit in _ORDINARY_NOUNS:
            continue
        others = {other: text for other, text in gained.mentioned.items() if other not in old.mentioned}
        if rival := _find_rival(unit, others):
            yield describe_difference(word, rival, is_certain=revision.is_short)
        elif unit in old.declared and unit not in named and revision.is_short:
            yield describe_difference(word, "")


def _compare_money_in_examples(revision: Revision) -> Iterator[Difference]:
    """An example is often all that shows the unit of an amount."""
    old, new = (
        _read_units("\n".join(sentence.text for sentence in sentences)).mentioned
        for sentences in (revision.old, revision.new)
    )
    if "cent" in old.keys() ^ new.keys() and _find_rival("cent", new if "cent" in old else old):
        yield describe_difference(old.get("cent", ""), new.get("cent", ""), is_certain=False)


def _find_scaled_example(revision: Revision) -> Iterator[Difference]:
    """Find an example that is now a hundred or a thousand times larger or smaller, as 10.50 and 1050 are."""
    if not revision.context.parameter:
        return
    old, new = _count_amounts(revision.old), _count_amounts(revision.new)
    gained = new - old
    for amount in old - new:
        for scale in _UNIT_SCALES:
            if amount * scale in gained:
                yield describe_difference(str(amount), f"{(amount * scale).normalize():f}", is_certain=False)


def _count_amounts(sentences: tuple[Sentence, ...]) -> Counter[Decimal]:
    return Counter(Decimal(amount) for sentence in sentences for amount in _AMOUNT.findall(sentence.text))


def _describe_new_unit(
    unit: str, word: str, old: _StatedUnits, new: _StatedUnits, revision: Revision
) -> Iterator[Difference]:
    """Say what a newly declared unit contradicts, if anything."""
    context = revision.context
    is_noun = unit in _ORDINARY_NOUNS
    replaced = {other: text for other, text in old.declared.items() if other not in new.declared}
    if rival := _find_rival(unit, replaced):
        yield describe_difference(rival, word, is_certain=revision.is_short or not is_noun)
    elif rival := _find_rival(unit, _read_named_units(context.parameter)):
        yield Difference(f'now in {word}, although its name says "{rival}"', is_certain=True)
    elif is_noun:
        return
    elif rival := _find_rival(unit, old.declared):
        yield Difference(f"now in {word} as well as in {rival}", is_certain=bool(context.parameter))
    elif unit not in old.mentioned:
        nearby = _read_units(" ".join(split_words(context.neighbours))).mentioned
        rival = _find_rival(unit, nearby) if unit not in nearby else ""
        if rival:
            yield Difference(f'now in {word}, although the definition said "{rival}"', is_certain=False)
        elif unit == "cent":
            # An amount of money without a unit is read as whole dollars or euros.
            yield describe_difference("", word, is_certain=False)


def _read_named_units(name: str) -> dict[str, str]:
    """Find the units in a name such as `timeout_ms`."""
    units = {}
    words = split_words(name)
    for word in words:
        unit = UNITS.get(word) or UNITS.get(word.removesuffix("s"))
        if word in ("s", "kb", "mb", "gb") and word == words[-1]:
            unit = {"s": "second", "kb": "kilobyte", "mb": "megabyte", "gb": "gigabyte"}[word]
        if unit in _DIMENSION_OF and unit not in DIMENSIONS["text"]:
            units[unit] = word
    return units


def _find_rival(unit: str, units: dict[str, str]) -> str:
    """Give the word for another unit that measures the same, or "" if there is none."""
    for other, word in units.items():
        if other != unit and _DIMENSION_OF[other] == _DIMENSION_OF[unit]:
            return word
    return ""
