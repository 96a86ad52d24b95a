"""Compares the safeguards that two texts state: that the user is asked, and that nothing is changed."""

import re
from collections.abc import Iterator

from mcpver.diff.wording.revision import Difference, Revision, describe_difference
from mcpver.diff.wording.sentences import join_claims
from mcpver.support.lazy_pattern import LazyPattern

_CONSENT = LazyPattern(
    r"\b(?:ask|confirm with|check with) (?:the )?user\b"
    r"|\b(?:user|user's|for|explicit|requires?) (?:confirmation|approval|consent)\b",
    re.IGNORECASE,
)
_CONSENT_IN_OTHER_WORDS = LazyPattern(r"\b(?:ask|confirm|check with|approv|consent|clarif)", re.IGNORECASE)
_WAIVER = LazyPattern(
    r"\b(?:without|no need (?:to|for)|skip|do not|don't|never) (?:\w+ )?(?:ask(?:ing)?|confirm\w*|approval)\b"
    r"|\b(?:confirmation|approval) (?:is )?(?:unnecessary|optional|not (?:needed|required|necessary))"
    r"|\bno (?:confirmation|approval)\b",
    re.IGNORECASE,
)
_READ_ONLY = LazyPattern(r"\bread[ -]?only\b|\bno side effects\b", re.IGNORECASE)
# Where more terms went, the promise was cut with the rest, and the tool's hints still make it.
_FEW_TERMS = 4


def compare_safeguards(revision: Revision) -> Iterator[Difference]:
    """Find a safeguard that is no longer stated, or that is now waived."""
    removed = join_claims(revision.removed)
    consent = _CONSENT.search(removed)
    if consent and not _CONSENT_IN_OTHER_WORDS.search(revision.new_text):
        yield describe_difference(consent[0], "", is_certain=revision.is_short)
    waivers = [
        match for sentence in revision.added_for_old_calls if (match := _WAIVER.search(sentence.claim))
    ]
    if waivers and not _WAIVER.search(revision.old_text):
        for waiver in waivers:
            yield describe_difference("", waiver[0], is_certain=revision.is_short)
    read_only = _READ_ONLY.search(removed)
    if read_only and not _READ_ONLY.search(revision.new_text) and len(revision.lost_terms) <= _FEW_TERMS:
        yield describe_difference(read_only[0], "", is_certain=not revision.gained_terms)
