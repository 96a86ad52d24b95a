"""Finds an option that was taken out of a list of them, such as a value, a field or a kind of thing."""

from collections.abc import Iterator

from mcpver.diff.wording.revision import FEW_SENTENCES, Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import collect_terms
from mcpver.diff.wording.tokens import list_words
from mcpver.support.lazy_pattern import LazyPattern

_SEPARATOR = LazyPattern(r",? (?:or|and) |, | \| ")
_ASIDE = LazyPattern(r" ?\([^(),]{0,80}\)")
_OPEN_LIST = LazyPattern(r"\betc\b|\.\.\.|\band more\b")
_MAX_MEMBER_WORDS = 4


def compare_options(revision: Revision) -> Iterator[Difference]:
    """Find a list that lost some of its members. One that lost them all was only shortened."""
    if not revision.pairs or len(revision.removed) > FEW_SENTENCES:
        return
    new_terms = {term for sentence in revision.new for term in collect_terms(sentence.text)}
    for old, new in revision.pairs:
        if _OPEN_LIST.search(old.claim + new.claim) or len(new.terms - old.terms) > 1:
            continue
        for members in (_list_values(old.claim), _list_members(old.claim)):
            terms = {member: collect_terms(member) for member in members}
            lost = [member for member in members if terms[member] and terms[member].isdisjoint(new_terms)]
            is_any_kept = any(terms[member] and member.strip(".`'\"") in new.claim for member in members)
            if is_any_kept:
                yield from (describe_difference(member.strip(".`'\""), "") for member in lost)


def _list_values(claim: str) -> list[str]:
    """List the quoted values of a sentence, and the names in it."""
    return [token.text for token in list_words(claim) if token.role == "identifier"]


def _list_members(claim: str) -> list[str]:
    """List the members of "a, b and c", or of "a or b". Two parts around "and" are mostly no list."""
    first, *others = _SEPARATOR.split(_ASIDE.sub("", claim).partition(")")[0])
    if len(others) < 2 and (" or " not in claim or ", or " in claim):
        return []
    # The first part also has the words before the list, so only its end is a member.
    members = [first.rpartition(" ")[2], *others]
    return [member for member in members if len(member.split()) <= _MAX_MEMBER_WORDS]
