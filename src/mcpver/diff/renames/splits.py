"""Recognises a tool that was split: the values of one of its parameters now have tools of their own."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from mcpver.diff.renames.profile import ToolProfile, find_action
from mcpver.diff.wording.lexicon import UMBRELLAS
from mcpver.diff.wording.terms import extract_name_terms, normalise_word
from mcpver.support.json_value import JsonObject, as_object, as_text
from mcpver.support.words import split_words

# The confidence if every value is accounted for, and if only some are.
_COMPLETE = 0.9
_PARTIAL = 0.7
# The confidence of a part that a person has to confirm, such as one whose name has unexplained words.
_WEAK = 0.5
_MAX_PAIRS = 50_000
# As in "Action to perform: list, get, or delete".
_VALUES_AFTER_COLON = re.compile(r": (\w+(?:(?:,| or|, or) \w+)+)\.?$")
_MAX_LIST_TEXT = 300
_OPEN_LIST = re.compile(
    r"\b(?:e\.g|examples?|such as|like|includ\w+|common\w*|usual\w*|typical\w*|etc|others?|more|also)\b",
    re.IGNORECASE,
)


class GuessedPart(NamedTuple):
    """One part of a split: the tool that now takes the calls with one value of a parameter."""

    name: str
    parameter: str
    value: str
    confidence: float
    # Whether the part has that parameter too, and so needs to be given the value.
    keeps_parameter: bool


def guess_splits(
    removed: list[JsonObject],
    added: list[JsonObject],
    changed: list[tuple[JsonObject, JsonObject]],
    predecessors: Mapping[str, str],
) -> dict[str, list[GuessedPart]]:
    """Map the name of each tool that was probably split to its parts. The tool itself may still be there.

    `changed` has the (old, new) definitions of the kept tools. `predecessors` has, for some added
    tools, the old name that each is sure to succeed.
    """
    candidates = [ToolProfile(tool) for tool in added]
    versions = [(ToolProfile(old), None) for old in removed]
    versions_kept = [(ToolProfile(old), ToolProfile(new)) for old, new in changed]
    splits = {}
    budget = _MAX_PAIRS
    for old, remainder in (*versions, *versions_kept):
        options = []
        for parameter in old.properties:
            values = _list_lost_values(old, remainder, parameter)
            budget -= len(values) * len(candidates)
            if values and budget > 0:
                free = [new for new in candidates if predecessors.get(new.name, old.name) == old.name]
                options.append(_find_parts(old, parameter, values, free))
        parts = max(options, key=len, default=[])
        if remainder:
            parts = [_weigh_part_of_kept_tool(part, remainder) for part in parts]
        if len({part.name for part in parts}) >= (1 if remainder else 2):
            splits[old.name] = parts
    return splits


def _weigh_part_of_kept_tool(part: GuessedPart, remainder: ToolProfile) -> GuessedPart:
    """Without an enum, both descriptions must show that the value moved. Otherwise the tool may still take it."""
    schema = remainder.properties.get(part.parameter)
    if schema is None or remainder.list_enum_values(schema):
        return part
    description = as_text(as_object(schema).get("description"))
    if part.keeps_parameter and rules_out_value(description, part.value):
        return part
    return part._replace(confidence=min(part.confidence, _WEAK))


def rules_out_value(description: str, value: str) -> bool:
    """Tell whether a parameter's description lists all of its values, and nowhere has this one."""
    if not _read_value_list(description) or _OPEN_LIST.search(description):
        return False
    return value.casefold() not in re.findall(r"\w+", description.casefold())


def _read_value_list(description: str) -> list[str]:
    listed = _VALUES_AFTER_COLON.search(description) if len(description) <= _MAX_LIST_TEXT else None
    return re.split(r", or |, | or ", listed[1]) if listed else []


def _list_values(tool: ToolProfile, parameter: str) -> list[str]:
    schema = tool.properties.get(parameter)
    if values := tool.list_enum_values(schema) or tool.operation_choices.get(parameter):
        return values
    return _read_value_list(as_text(as_object(schema).get("description")))


def _list_lost_values(old: ToolProfile, remainder: ToolProfile | None, parameter: str) -> list[str]:
    """List the values that the old name does not take any more."""
    if remainder is None or parameter not in remainder.properties:
        return _list_values(old, parameter)
    if old.properties[parameter] == remainder.properties[parameter]:
        return []
    kept = {value.casefold() for value in _list_values(remainder, parameter)}
    return [value for value in _list_values(old, parameter) if kept and value.casefold() not in kept]


def _find_parts(
    old: ToolProfile, parameter: str, values: list[str], candidates: list[ToolProfile]
) -> list[GuessedPart]:
    related = [new for new in candidates if _is_related(old, new)]
    parts = []
    for value in dict.fromkeys(values):
        scores = {new: _score_part(old, parameter, value, new) for new in related}
        best = max(scores.values(), default=0)
        winners = [new for new, score in scores.items() if score == best]
        if best and len(winners) == 1:
            new = winners[0]
            is_explained = _list_subject(new) <= old.vocabulary | set(extract_name_terms(value))
            confidence = _COMPLETE if is_explained else _WEAK
            parts.append(
                GuessedPart(new.name, parameter, value, confidence, _takes_value(new, parameter, value))
            )
    # Without the parameter, one tool cannot tell two values apart.
    names = [part.name for part in parts]
    parts = [part for part in parts if part.keeps_parameter or names.count(part.name) == 1]
    if len(parts) == len(set(values)):
        return parts
    return [part._replace(confidence=min(part.confidence, _PARTIAL)) for part in parts]


def _list_subject(tool: ToolProfile) -> frozenset[str]:
    return tool.subject.difference(map(normalise_word, UMBRELLAS))


def _is_related(old: ToolProfile, new: ToolProfile) -> bool:
    """Tell whether the new tool is about the old one's subject, and takes mostly its parameters."""
    subject = _list_subject(old)
    has_subject = not subject.isdisjoint(new.name_terms) if subject else not old.verbs.isdisjoint(new.verbs)
    shared = old.parameters & new.parameters
    return has_subject and len(new.parameters - shared) <= max(len(shared), 1)


def _takes_value(new: ToolProfile, parameter: str, value: str) -> bool:
    return parameter in new.properties and value in _list_values(new, parameter)


def _score_part(old: ToolProfile, parameter: str, value: str, new: ToolProfile) -> float:
    """Score how well the old name and the value spell out the new name. 0 if the tool is not for that value."""
    value_terms = set(extract_name_terms(value))
    if parameter in new.properties:
        is_for_value = _takes_value(new, parameter, value)
    else:
        is_for_value = _is_named_after(old, value_terms, new)
    if not is_for_value:
        return 0
    spelled = old.name_terms | value_terms
    score = len(spelled & new.name_terms) / len(spelled | new.name_terms)
    # Terms make synonyms equal, so the very word decides between `add_label` and `create_label`.
    return score + 0.1 if set(split_words(value)) <= set(new.name_words) else score


def _is_named_after(old: ToolProfile, value_terms: set[str], new: ToolProfile) -> bool:
    """A value that the old name has too says nothing. One that is no verb must leave the action as it was."""
    if value_terms <= old.name_terms or not value_terms <= new.name_terms:
        return False
    changes_action = bool(old.action and new.action) and old.action != new.action
    return find_action(value_terms) is not None or not changes_action
