"""Compares the upper and lower limits that two texts state."""

import re
from collections.abc import Iterator

from mcpver.diff.wording.revision import Difference, Revision, describe_difference
from mcpver.diff.wording.tokens import tokenise
from mcpver.support.lazy_pattern import LazyPattern

_NUMBER = r"(?<![\w.])(?P<number>\d[\d,]{0,20}(?:\.\d+)?)"
_DIGIT = LazyPattern(r"\d")
_FEW_WORDS = r"\b(?:(?!default)[^\d.;()\n]){0,30}"
_LIMITS = {
    "upper limit": (
        r"\b(?:max(?:imum)?|at most|up to|(?:no|not) (?:\w+ ){0,5}(?:more|longer|larger) than|less than"
        rf"|limit(?:ed|s)?|cap(?:ped|s)?|exceeds?|truncated){_FEW_WORDS}{_NUMBER}",
        rf"(?:(?<![\w.\[-])\d{{1,20}} ?(?:-|\u2013|\.\.|to) ?|between \d{{1,20}} and ){_NUMBER}(?![-\d])",
        rf"{_NUMBER}(?: \w+)? (?:max(?:imum)?|at most|or (?:less|fewer))\b(?!:| \d)",
    ),
    "lower limit": (
        rf"\b(?:min(?:imum)?|at least|no (?:less|fewer) than){_FEW_WORDS}{_NUMBER}",
        rf"(?<![\[-]){_NUMBER} ?(?:-|\u2013|\.\.|to) ?\d{{1,20}}+(?!-)",
        rf"between {_NUMBER} and \d",
    ),
}
_PATTERNS = {
    label: [LazyPattern(pattern, re.IGNORECASE) for pattern in patterns]
    for label, patterns in _LIMITS.items()
}
_CUT_RESULT = LazyPattern(
    r"\b(?:(?:returns?|shows?|lists?|gives?) (?:only )?(?:up to|at most|a maximum of|the (?:first|last|top))"
    rf"|(?:bounded|capped|limited|truncated) (?:to|at|after)){_FEW_WORDS}{_NUMBER}",
    re.IGNORECASE,
)
_WHOLE = LazyPattern(r"\b(?:all|every|complete|entire|full|whole)\b", re.IGNORECASE)
_PART = LazyPattern(r"\b(?:truncat\w+|paginat\w+|partial|offset)\b", re.IGNORECASE)


def compare_limits(revision: Revision) -> Iterator[Difference]:
    """Find a limit that is now another or is no longer stated, and a result that is now cut short."""
    yield from _compare_stated_limits(revision)
    yield from _find_cut_result(revision)


def _find_cut_result(revision: Revision) -> Iterator[Difference]:
    """A model that was told of no limit takes a result for complete. A new parameter does not change that."""
    if revision.context.parameter or not (revision.old and revision.new):
        return
    whole = _WHOLE.search(revision.old[0].claim)
    is_qualified = revision.new[0].terms & revision.gained_terms or _PART.search(revision.new_text)
    if whole and is_qualified and not _WHOLE.search(revision.new[0].claim):
        yield describe_difference(whole[0], "", is_certain=revision.is_targeted)
    for sentence in revision.added:
        cut = _CUT_RESULT.search(sentence.claim)
        if cut and not _has_number(f"{revision.old_text} {revision.context.neighbours}", cut["number"]):
            yield describe_difference("", cut[0])


def _has_number(text: str, number: str) -> bool:
    return any(token.key == number.replace(",", "") for token in tokenise(text))


def _compare_stated_limits(revision: Revision) -> Iterator[Difference]:
    if not (revision.removed and _DIGIT.search(revision.old_text)):
        return
    for label, patterns in _PATTERNS.items():
        old, new = _read_limits(revision.old_text, patterns), _read_limits(revision.new_text, patterns)
        gained = sorted(new - old)
        for number in sorted(old - new):
            if gained:
                is_certain = revision.is_short or len(old) == len(new)
                yield describe_difference(number, gained[0], is_certain=is_certain, label=label)
            elif revision.is_short and not _has_number(revision.new_text, number):
                yield describe_difference(number, "", label=label)


def _read_limits(text: str, patterns: list[LazyPattern]) -> set[str]:
    numeric = "\n".join(claim for claim in text.split("\n") if _DIGIT.search(claim))
    return {match["number"].replace(",", "") for pattern in patterns for match in pattern.finditer(numeric)}
