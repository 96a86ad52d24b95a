"""Compares the obligations, prohibitions and restrictions that two texts state."""

import re
from collections.abc import Iterator
from functools import lru_cache

from mcpver.diff.wording.revision import FEW_SENTENCES, Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import CACHED_SENTENCES, Sentence, collect_terms, join_claims
from mcpver.support.lazy_pattern import LazyPattern

_START = r"(?:^\W*|[:;,(] ?|\b(?:you|should|and|but|please) )"
_PROHIBITION = rf"{_START}(?:do not|don't|never)\b|\b(?:must|should) ?(?:not|never|n't)\b"
_OBLIGATION = rf"\bmust\b|{_START}always (?!\w+s\b)"
_PRECONDITION = r"\b(?:requires|required (?:for|when|if)|needs (?:a|an|the))\b"
_SCOPE = (
    r"^\W*only\b|\bonly (?:works?|supports?|returns?|lists?|accepts?|available|applies|allowed|valid)\b"
    r"|\b(?:works?|supports?|returns?|lists?|accepts?|available|applies|allowed|valid) only\b"
    r"|\b(?:restricted|limited|scoped) to\b|\b(?:since|within) the (?:last|past)\b|\sonly\.?$"
)
_WITHDRAWAL = r"\bno longer\b|\b(?:is|are) now (?:required|mandatory|ignored)\b|\bnow requires\b"
_EXCLUSION = (
    r"\b(?:does not|doesn't|cannot|can't) (?:apply|work|support|exceed|be (?:used|\w+er than|more than))\b"
    r"|\b(?:\w+ )?(?:is|are) not (?:valid|allowed|accepted|supported|included|returned)\b|, except\b"
    r"|\breturn(?:s|ing) (?:an? )?(?:truncated|compact|lightweight|minimal|abridged|partial)\b"
)
_FIRST = r"\b(?:must|always)\b[^.]{0,100}\b(?:first|before)\b"

_INSTRUCTION = LazyPattern(f"{_PROHIBITION}|{_OBLIGATION}|{_SCOPE}", re.IGNORECASE)
_RESTRICTION = LazyPattern(f"{_PROHIBITION}|{_SCOPE}|{_WITHDRAWAL}|{_EXCLUSION}|{_FIRST}", re.IGNORECASE)
_RESTRICTING_WORD = LazyPattern(
    r"\b(?:only|not|no|never|cannot|without|avoid|must|always|except|unless|restrict\w*|limit\w*|requir\w*)\b|n't",
    re.IGNORECASE,
)
_INABILITY = LazyPattern(rf"{_PROHIBITION}|\b(?:can't|cannot|never)\b", re.IGNORECASE)
# "When the ID cannot be found" is a case, and no rule.
_LEADING_CONDITION = LazyPattern(r"(?:if|when|unless)\b[^,]*,", re.IGNORECASE)
_SOLE_CASE = LazyPattern(r"\bonly (?:when|if|after)\b[^.,;)]{0,60}", re.IGNORECASE)
# An author who writes these in capitals means a rule, however much else was added.
_EMPHASIS = LazyPattern(r"\b(?:MUST|NEVER|(?:DO|Do|do) NOT)\b")
_REQUIRED_CASE = LazyPattern(
    r"^\W*required (?:for|when|if|unless)\b|^(?:note: )?(?:this \w+ |it )?requires\b", re.IGNORECASE
)
_STRONG_WORD = LazyPattern(
    r"\b(?:must|required|requires|mandatory|ha(?:s|ve) to|needs?|needed|always)\b", re.I
)
_WEAK_WORD = LazyPattern(r"\b(?:should|may|you can|optional(?:ly)?|recommended|only used)\b", re.IGNORECASE)
_REQUIREMENT = LazyPattern(_PRECONDITION, re.IGNORECASE)
_ANNOUNCEMENT = LazyPattern(
    r"\b(?:(?:is|are) now|now \w+s|no longer|breaking change|has changed|previously (?:was|it|this))\b", re.I
)
# What stands in brackets only explains a rule.
_ASIDE = LazyPattern(r" \([^()]{0,200}\)")
_MAX_RULE_WORDS = 10
_LOST_SHARE = 1 / 3
_SHORTENING_SHARE = 2 / 3
# "Use this when" says where a tool helps, and not what it does.
_ADVICE = LazyPattern(r"\W*(?:use (?:this|it)|useful|best for)\b", re.IGNORECASE)
_PART_END = LazyPattern(r"[;()\u2014]| - ")
_OPENING_CASE = LazyPattern(r"(?:^|: )(?:if|when)\b", re.IGNORECASE)
_CONDITION = LazyPattern(r"\b(?:if|when|unless|otherwise|except)\b", re.IGNORECASE)


def compare_instructions(revision: Revision) -> Iterator[Difference]:
    """Find an instruction that is gone, and a restriction that is new."""
    for old, new in revision.pairs:
        yield from _compare_obligations(old, new)
    yield from _find_removed_instructions(revision)
    yield from _find_new_restrictions(revision)
    yield from _find_emphatic_rules(revision)


def _find_removed_instructions(revision: Revision) -> Iterator[Difference]:
    if not revision.removed:
        return
    added = join_claims(revision.added)
    still_denies, still_requires = _RESTRICTING_WORD.search(added), _STRONG_WORD.search(added)
    edited = {old for old, _ in revision.pairs}
    for sentence in revision.removed:
        instruction, inability = _read_rule(sentence, _INSTRUCTION), _read_rule(sentence, _INABILITY)
        required_case = _read_rule(sentence, _REQUIRED_CASE)
        if _states_type(instruction):
            continue
        if instruction and _is_absent(instruction, revision.new_terms):
            yield describe_difference(instruction, "")
        elif inability and not still_denies:
            yield describe_difference(inability, "", is_certain=revision.is_short)
        elif required_case and not still_requires:
            yield describe_difference(required_case, "", is_certain=revision.is_short)
        elif instruction and sentence not in edited and revision.gained_terms:
            yield describe_difference(instruction, "", is_certain=False)
        yield from _find_lost_rules(sentence, revision)


def _find_lost_rules(sentence: Sentence, revision: Revision) -> Iterator[Difference]:
    """Find a condition or a rule, in any words, that lost too many of its terms to be only reworded."""
    is_shortening = len(revision.gained_terms) < len(revision.lost_terms) * _SHORTENING_SHARE
    if is_shortening and not revision.is_targeted:
        return
    for part in _PART_END.split(sentence.claim):
        terms = collect_terms(part)
        if len(terms & revision.lost_terms) <= max(len(terms) * _LOST_SHARE, 1) or _ADVICE.match(part):
            continue
        if _CONDITION.search(part):
            yield describe_difference(part.strip(" ."), "", is_certain=revision.is_targeted)
        elif _RESTRICTING_WORD.search(part):
            yield describe_difference(part.strip(" ."), "", is_certain=revision.is_short)


def _compare_obligations(old: Sentence, new: Sentence) -> Iterator[Difference]:
    """Find a sentence that went from "must" to "may" or back, or that no longer holds only in one case."""
    case = _SOLE_CASE.search(old.claim)
    if case and _is_absent(case[0], new.terms) and not _RESTRICTING_WORD.search(new.claim):
        yield describe_difference(case[0], "")
    old_strong, new_strong = _STRONG_WORD.search(old.claim), _STRONG_WORD.search(new.claim)
    old_weak, new_weak = _WEAK_WORD.search(old.claim), _WEAK_WORD.search(new.claim)
    if old_strong and new_weak and not (new_strong or old_weak):
        yield describe_difference(old_strong[0], new_weak[0])
    elif old_weak and new_strong and not (old_strong or new_weak):
        yield describe_difference(old_weak[0], new_strong[0])


def _find_new_restrictions(revision: Revision) -> Iterator[Difference]:
    if not revision.added_for_old_calls:
        return
    is_deliberate = len(revision.added) - len(revision.pairs) <= FEW_SENTENCES
    was_restricting = bool(_RESTRICTING_WORD.search(join_claims(revision.removed)))
    announces = any(_read_rule(sentence, _ANNOUNCEMENT) for sentence in revision.added_for_old_calls)
    was_announcing = announces and bool(_ANNOUNCEMENT.search(revision.old_text))
    for sentence in revision.added_for_old_calls:
        rule = _read_rule(sentence, _RESTRICTION)
        is_worded_anew = was_restricting and not _is_absent(rule, revision.old_terms)
        if rule and not is_worded_anew and rule not in revision.old_text:
            # A new rule for one case mostly writes down what the server did before.
            is_certain = is_deliberate and not _OPENING_CASE.search(sentence.claim)
            yield describe_difference("", rule, is_certain=is_certain)
        requirement = _read_rule(sentence, _REQUIREMENT)
        is_whole_edit = len(revision.added) == 1 and not revision.context.parameter
        if requirement and is_whole_edit and _is_absent(requirement, revision.old_terms):
            yield describe_difference("", requirement)
        announcement = _read_rule(sentence, _ANNOUNCEMENT)
        if announcement and not was_announcing:
            yield describe_difference("", announcement, is_certain=False)


def _find_emphatic_rules(revision: Revision) -> Iterator[Difference]:
    """Find a new rule in capitals, unless it may be an old one in other words."""
    emphatic = [sentence for sentence in revision.added_for_old_calls if _read_rule(sentence, _EMPHASIS)]
    if not emphatic or any(_INSTRUCTION.search(sentence.claim) for sentence in revision.removed):
        return
    for sentence in emphatic:
        rule = _read_rule(sentence, _EMPHASIS)
        yield describe_difference("", rule, is_certain=not _OPENING_CASE.search(sentence.claim))


@lru_cache(maxsize=CACHED_SENTENCES)
def _read_rule(sentence: Sentence, pattern: LazyPattern) -> str:
    """Give the part of a sentence that states a rule, or "" if it states none."""
    condition = _LEADING_CONDITION.match(sentence.claim)
    match = pattern.search(sentence.claim, condition.end() - 1 if condition else 0)
    if not match:
        return ""
    start = match.start() if match.end() < len(sentence.claim) else 0
    words = _ASIDE.sub("", sentence.claim[start:].lstrip("-*:;,( ")).split(";")[0].split()
    return " ".join(words[:_MAX_RULE_WORDS]).rstrip(".")


def _is_absent(rule: str, terms: frozenset[str]) -> bool:
    """Tell whether a text with these terms has too few of a rule's to state it in other words."""
    rule_terms = collect_terms(rule) - collect_terms("must always only should requires")
    return len(rule_terms & terms) * 2 < len(rule_terms)


def _states_type(rule: str) -> bool:
    """The schema says that a value must be a number, whether or not the text does."""
    return bool(
        re.match(r"must be an? (?:\w+ )?(?:number|integer|string|boolean|array)", rule, re.IGNORECASE)
    )
