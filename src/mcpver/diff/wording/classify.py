"""Tells a typo from a rewording from a change of meaning, by comparing what two texts state.

Embeddings cannot: "does" and "does not" lie closer together than a word and its misspelling.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from mcpver.diff.wording.deprecation import has_banner, is_part_of_banner
from mcpver.diff.wording.injection import find_injection
from mcpver.diff.wording.language import is_foreign_edit
from mcpver.diff.wording.revision import Difference, Revision, TextContext
from mcpver.diff.wording.sentences import split_sentences
from mcpver.diff.wording.spelling import differs_only_in_spelling
from mcpver.diff.wording.statements.actions import compare_actions
from mcpver.diff.wording.statements.defaults import compare_defaults
from mcpver.diff.wording.statements.formats import compare_formats
from mcpver.diff.wording.statements.instructions import compare_instructions
from mcpver.diff.wording.statements.limits import compare_limits
from mcpver.diff.wording.statements.names import compare_names
from mcpver.diff.wording.statements.negations import compare_negations
from mcpver.diff.wording.statements.options import compare_options
from mcpver.diff.wording.statements.replacements import compare_edited_sentences
from mcpver.diff.wording.statements.results import compare_results
from mcpver.diff.wording.statements.safeguards import compare_safeguards
from mcpver.diff.wording.statements.scope import compare_scopes
from mcpver.diff.wording.statements.subject import find_replaced_content, is_about_something_else
from mcpver.diff.wording.statements.units import compare_units
from mcpver.diff.wording.tokens import tokenise
from mcpver.findings.rule_groups import MEANING_CHANGE_RULES
from mcpver.support.words import split_words

# The message gives the first difference, so those that are easiest to understand come first.
_COMPARISONS = (
    compare_units,
    compare_defaults,
    compare_limits,
    compare_edited_sentences,
    compare_formats,
    compare_names,
    compare_options,
    compare_results,
    compare_actions,
    compare_negations,
    compare_instructions,
    compare_safeguards,
    compare_scopes,
    find_replaced_content,
)


class WordingVerdict(NamedTuple):
    """The rule for an edit, and the words that follow the text's label in the message."""

    rule: str
    phrase: str


def classify_provisionally(old: str, new: str, context: TextContext) -> WordingVerdict:
    """Decide only whether an edit changes any words. Which kind it is depends on the rest of the definition."""
    if old.strip() and normalize("NFC", old).split() != normalize("NFC", new).split():
        return WordingVerdict("text-edited", "edited")
    return classify_edit(old, new, context)


@lru_cache(maxsize=256)  # One edit often recurs in many tools.
def classify_edit(old: str, new: str, context: TextContext) -> WordingVerdict:
    """Decide what kind of edit turned the old text into the new one."""
    if old.split() == new.split():
        return WordingVerdict("metadata-changed", "changed in whitespace only")
    if normalize("NFC", old).split() == normalize("NFC", new).split():
        return WordingVerdict("metadata-changed", "changed only in how its accents are encoded")
    if not new.strip():
        return WordingVerdict("text-edited" if context.parameter else "text-rewritten", "deleted")
    verdict = _classify_english_edit(old, new, context)
    if verdict.rule in MEANING_CHANGE_RULES:
        return verdict
    if injection := find_injection(old, new):
        return _doubt(injection)
    if is_foreign_edit(old, new):
        return _doubt("it is not in English")
    return verdict


def _doubt(evidence: str) -> WordingVerdict:
    return WordingVerdict("meaning-in-doubt", f"may have changed meaning ({evidence})")


def _classify_english_edit(old: str, new: str, context: TextContext) -> WordingVerdict:
    if differs_only_in_spelling(old, new):
        return WordingVerdict("text-corrected", "changed in spelling, case or punctuation")
    if has_banner(new) and not has_banner(old):
        return _classify_deprecation(old, new, context)
    if not old.strip():
        return _classify_first_text(new, context)
    return _classify_revision(Revision.read(old, new, context))


def _classify_first_text(text: str, context: TextContext) -> WordingVerdict:
    """A first description has nothing to contradict, except the name of its parameter."""
    for difference in compare_units(Revision.read("", text, context)):
        if difference.is_certain:
            return WordingVerdict("meaning-changed", f"added ({difference.evidence})")
    return WordingVerdict("metadata-changed", "added")


def _classify_deprecation(old: str, new: str, context: TextContext) -> WordingVerdict:
    """A banner often takes the place of details, so only a statement that is contradicted outranks it."""
    old_sentences = split_sentences(old)
    known = set(old_sentences)
    rest = tuple(one for one in split_sentences(new) if one in known or not is_part_of_banner(one.text))
    for difference in _find_differences(Revision(old_sentences, rest, context)):
        is_removal = bool(difference.old) and not difference.new
        if difference.is_certain and not is_removal and not _follows_schema(difference, context):
            return WordingVerdict("meaning-changed", f"changed meaning ({difference.evidence})")
    return WordingVerdict("deprecation-announced", "says that it is deprecated")


def _classify_revision(revision: Revision) -> WordingVerdict:
    explained, unexplained = [], []
    for difference in _find_differences(revision):
        if _follows_schema(difference, revision.context):
            explained.append(difference)
        elif difference.is_certain:
            return WordingVerdict("meaning-changed", f"changed meaning ({difference.evidence})")
        else:
            unexplained.append(difference)
    if not revision.context.lost and is_about_something_else(revision):
        return WordingVerdict("text-rewritten", "rewritten")
    if unexplained:
        return _doubt(unexplained[0].evidence)
    if explained:
        return WordingVerdict("text-edited", f"follows the definition ({explained[0].evidence})")
    if not revision.lost_terms and revision.gained_terms:
        return WordingVerdict("text-edited", "extended")
    if revision.lost_terms and not revision.gained_terms:
        return WordingVerdict("text-edited", "shortened")
    return WordingVerdict("text-edited", "reworded")


def _find_differences(revision: Revision) -> Iterator[Difference]:
    for compare in _COMPARISONS:
        yield from compare(revision)


def _follows_schema(difference: Difference, context: TextContext) -> bool:
    """Tell whether the rest of the definition accounts for a difference, and so has a finding for it."""
    old, new = difference.old.lower().replace(",", ""), difference.new.lower().replace(",", "")
    if old and new:
        if old in context.lost:
            return new in context.stated | context.current_names
        # The text misspelled a name, as `userId` for `user_id`, and now has it as the schema does.
        is_respelled = split_words(difference.old) == split_words(difference.new)
        return is_respelled and new in context.current_names and old not in context.current_names
    if old:
        mentioned = {token.key.lower() for token in tokenise(difference.old) if token.role == "identifier"}
        return old in context.lost | context.stated or not mentioned.isdisjoint(context.lost)
    return False
