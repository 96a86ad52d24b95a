"""Compares which things two texts say that a tool acts on."""

from collections.abc import Iterator

from mcpver.diff.wording.lexicon import SUBSETS
from mcpver.diff.wording.revision import Difference, Revision, describe_difference
from mcpver.diff.wording.statements.actions import is_deletion
from mcpver.support.lazy_pattern import LazyPattern

_WORD = LazyPattern(r"[a-z]+")
_FURTHER_OBJECTS = LazyPattern(
    r"\b(?:and (?:all|its|their|every\w*)|(?:along|together) with|including|recursively)\b[^.,;]{0,40}"
)


def compare_scopes(revision: Revision) -> Iterator[Difference]:
    """Find a first sentence that now covers fewer things or more, as "open issues" does beside "issues"."""
    if revision.context.parameter or not (revision.old and revision.new):
        return
    old, new = revision.old[0].claim.lower(), revision.new[0].claim.lower()
    if old == new:
        return
    # The first word is the verb, as in "Open an issue".
    old_words, new_words = set(_WORD.findall(old)[1:]), set(_WORD.findall(new)[1:])
    is_whole_edit = len(old_words ^ new_words) == 1
    for word in sorted((new_words & SUBSETS).difference(_WORD.findall(revision.old_text.lower()))):
        yield describe_difference("", word, is_certain=is_whole_edit)
    for word in sorted((old_words & SUBSETS).difference(_WORD.findall(revision.new_text.lower()))):
        yield describe_difference(word, "", is_certain=is_whole_edit)
    further = _FURTHER_OBJECTS.search(new)
    if further and is_deletion(new) and not _FURTHER_OBJECTS.search(revision.old_text.lower()):
        yield describe_difference("", further[0], is_certain=old_words <= new_words)
