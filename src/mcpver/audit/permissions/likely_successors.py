"""Guesses which tools took over from another, on weaker evidence than `diff` accepts.

A wrong guess here costs a restriction too many, while a missed one lets a blocked tool run.
"""

import re
from collections.abc import Collection
from functools import cache

from mcpver.diff.renames.profile import ToolProfile, find_verbs
from mcpver.diff.wording.terms import extract_terms
from mcpver.support.json_value import JsonObject

_SENTENCE_END = re.compile(r"\.\s|\n")
# A word of an old name counts for this much if it is only in a tool's description.
_DESCRIPTION_WEIGHT = 0.5
# A rename may go from one action of a group to another, as from `drop_order` to `cancel_order`.
_RELATED_ACTIONS = ({"delete", "cancel", "archive"}, {"create", "update", "send"}, {"update", "move"})


def find_described_parts(
    old: JsonObject, remainder: JsonObject | None, added: Collection[ToolProfile]
) -> list[str]:
    """Name the added tools that each do one of the things that an old tool's description listed.

    "Read or write a file" has the parts `read_file` and `write_file`. `remainder` is the tool in the new version.
    """
    whole = ToolProfile(old)
    given_up = _list_opening_terms(whole) - whole.name_terms
    if remainder is not None:
        given_up -= ToolProfile(remainder).vocabulary
    parts = []
    for tool in added:
        own_terms = tool.name_terms - whole.name_terms
        has_subject = not tool.subject.isdisjoint(whole.subject)
        was_described = bool(find_verbs(own_terms)) and own_terms <= given_up
        if has_subject and was_described and tool.parameters <= whole.parameters:
            parts.append(tool.name)
    return parts


def measure_resemblance(old_name: str, tool: ToolProfile) -> float:
    """Rate from 0 to 1 how likely a tool is to succeed a name of which nothing else is known."""
    old = _describe_name(old_name)
    if _have_unrelated_actions(old, tool) and old.verbs.isdisjoint(tool.text_terms):
        return 0
    subject = old.subject or old.name_terms
    if subject.isdisjoint(tool.name_terms | tool.text_terms):
        return 0
    in_name = old.name_terms & tool.name_terms
    in_description = (old.name_terms - in_name) & tool.text_terms
    return (len(in_name) + _DESCRIPTION_WEIGHT * len(in_description)) / len(old.name_terms | tool.name_terms)


@cache
def _describe_name(name: str) -> ToolProfile:
    return ToolProfile({"name": name})


def _have_unrelated_actions(first: ToolProfile, second: ToolProfile) -> bool:
    if not first.action or not second.action or first.action == second.action:
        return False
    return not any({first.action, second.action} <= actions for actions in _RELATED_ACTIONS)


def _list_opening_terms(tool: ToolProfile) -> frozenset[str]:
    # Later sentences often send the reader to other tools.
    return frozenset(extract_terms(_SENTENCE_END.split(tool.description, maxsplit=1)[0]))
