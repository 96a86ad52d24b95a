"""Guesses strings that match a regular expression. The caller checks each guess."""

import re
import string
import warnings
from collections.abc import Iterator

# Python has no public parser for regular expressions. Without this private one, a change to a parameter
# that has a pattern would often get no witness, and be reported as undecided.
from re import _parser  # type: ignore[attr-defined]
from typing import Any

MAX_LENGTH = 100_000
_VARIANTS = 12
_ALPHABET = string.ascii_lowercase + string.digits + string.ascii_uppercase + "-_. " + string.punctuation
_CATEGORIES = {
    "CATEGORY_DIGIT": r"\d",
    "CATEGORY_NOT_DIGIT": r"\D",
    "CATEGORY_SPACE": r"\s",
    "CATEGORY_NOT_SPACE": r"\S",
    "CATEGORY_WORD": r"\w",
    "CATEGORY_NOT_WORD": r"\W",
}
# Replacements for JavaScript syntax that Python lacks: named groups, and Unicode properties.
_ECMA_SPELLINGS = ((r"\(\?<(?=\w)", "(?P<"), (r"\\p\{N\w*\}", "1"), (r"\\p\{Lu\}", "A"), (r"\\p\{\w+\}", "a"))


def guess_matches(pattern: str, min_length: int = 0) -> Iterator[str]:
    """Yields varied candidates, which differ in their alternatives, characters and repeat counts."""
    for ecma, python in _ECMA_SPELLINGS:
        pattern = re.sub(ecma, python, pattern)
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = _parser.parse(pattern)
    except (re.error, OverflowError, RecursionError):
        return
    for variant in range(_VARIANTS):
        for repeats in dict.fromkeys((max(3, min_length), 1, 0, 40)):
            yield _build_text(parsed, variant, repeats)


def _build_text(parsed: Any, variant: int, repeats: int) -> str:
    """Builds one candidate. `variant` selects among choices, and `repeats` is the preferred repeat count."""
    text = ""
    for operation, argument in parsed:
        match operation.name:
            case "LITERAL":
                text += chr(argument)
            case "ANY" | "NOT_LITERAL":
                text += "a1A-"[variant % 4]
            case "IN":
                text += _choose_character(argument, variant)
            case "BRANCH":
                _, alternatives = argument
                text += _build_text(alternatives[variant % len(alternatives)], variant, repeats)
            case "SUBPATTERN":
                text += _build_text(argument[-1], variant, repeats)
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, body = argument
                piece = _build_text(body, variant, min(repeats, 3))
                count = max(least, min(repeats, most))
                text += piece * min(count, MAX_LENGTH // max(len(piece), 1))
        if len(text) > MAX_LENGTH:
            break
    return text


def _choose_character(items: Any, variant: int) -> str:
    """Chooses a character of a class. Successive variants give both ends of each of its ranges."""
    pools: list[str] = []
    for operation, argument in items:
        if operation.name == "LITERAL":
            pools.append(chr(argument))
        elif operation.name == "RANGE":
            low, high = argument
            pools.append("".join(map(chr, range(low, min(high, low + 127)))) + chr(high))
        elif operation.name == "CATEGORY":
            pools.append("".join(re.findall(_CATEGORIES[argument.name], _ALPHABET)))
    if items[0][0].name == "NEGATE":
        pools = ["".join(char for char in _ALPHABET if not any(char in pool for pool in pools))]
    pools = [_move_zero_to_end(pool) for pool in pools if pool]
    ends = [pool[0] for pool in pools] + [pool[-1] for pool in pools]
    usable = [char for char in ends if not "\ud800" <= char <= "\udfff"] or ["a"]
    return usable[variant % len(usable)]


def _move_zero_to_end(characters: str) -> str:
    """Makes "1" the first digit to be chosen, because "111" looks more like a real value than "000"."""
    if "0" not in characters:
        return characters
    return characters.lstrip("0") + "0"
