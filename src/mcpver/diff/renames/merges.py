"""Recognises a removed tool that lives on inside another: as a value of a parameter, or as a special case."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mcpver.diff.renames.likeness import MAX_CONFIDENCE
from mcpver.diff.renames.profile import TermWeights, ToolProfile, find_action, find_verbs
from mcpver.diff.wording.lexicon import UMBRELLAS
from mcpver.diff.wording.terms import extract_name_terms, measure_coverage, normalise_word
from mcpver.support.json_value import as_object, as_text
from mcpver.support.words import split_words

_THRESHOLD = 0.6
_OFF_TOPIC_FACTOR = 0.8
_CONDITION = re.compile(r"""\b(?:if|when|with) (?:an? |the )?['"`]?(\w+)""", re.IGNORECASE)
_SAVING_WORDS = frozenset({"save", "upsert", "put", "write", "store", "set"})


class GuessedSuccessor(NamedTuple):
    """The tool that probably replaces a removed one."""

    name: str
    confidence: float
    merge: bool = False
    # The argument that makes the successor do what the old tool did, as (parameter, value).
    fixed_argument: tuple[str, str] | None = None
    # The moves that a comparison of the two schemas would not find, as (old path, new path).
    params: tuple[tuple[str, str], ...] = ()

    @property
    def fixed_arguments(self) -> dict[str, str]:
        """The fixed argument, if there is one, as a mapping."""
        return dict([self.fixed_argument]) if self.fixed_argument else {}


class MergeCandidate(NamedTuple):
    """A removed tool, and a tool that may have absorbed it."""

    old: ToolProfile
    new: ToolProfile
    # The operations that the new tool already offered in the old version, by parameter.
    earlier_choices: dict[str, list[str]]


class _ValueMatch(NamedTuple):
    old_name: str
    new_name: str
    parameter: str
    value: str
    is_on_topic: bool
    # The required parameters of the old tool that the new tool names where it explains this value.
    conditions: tuple[str, ...]
    score: float


def guess_fixed_arguments(
    candidates: list[MergeCandidate], weights: TermWeights, renames: dict[str, GuessedSuccessor]
) -> dict[str, GuessedSuccessor]:
    """Give each removed tool the value that names it best, and each value to one removed tool.

    Several tools share a value only if the new tool says which argument tells their calls apart.
    `renames` has the plain renames guessed so far. A better one of those wins over a value.
    """
    matches = [match for candidate in candidates for match in _match_values(candidate, weights)]
    guesses: dict[str, GuessedSuccessor] = {}
    removed = {candidate.old.name: candidate.old for candidate in candidates}
    holders: dict[tuple[str, str, str], list[_ValueMatch]] = {}
    doubtful = set()
    for match in sorted(matches, key=_rank_match):
        operation = (match.new_name, match.parameter, match.value)
        rivals = holders.setdefault(operation, [])
        if match.old_name in guesses or not all(_can_share_value(match, rival, removed) for rival in rivals):
            continue
        rename = renames.get(match.old_name)
        agrees_with_rename = rename is not None and rename.name == match.new_name
        if rename is not None and not agrees_with_rename and rename.confidence > match.score:
            continue
        rivals.append(match)
        confidence = match.score if match.is_on_topic else match.score * _OFF_TOPIC_FACTOR
        guesses[match.old_name] = GuessedSuccessor(
            match.new_name, round(confidence, 2), fixed_argument=(match.parameter, match.value)
        )
        if not match.is_on_topic and not agrees_with_rename:
            doubtful.add(match.old_name)
    # Several removed tools that each find their value in one enum confirm one another.
    counts = Counter(guess.name for guess in guesses.values())
    return {name: guess for name, guess in guesses.items() if name not in doubtful or counts[guess.name] > 1}


def _can_share_value(left: _ValueMatch, right: _ValueMatch, removed: dict[str, ToolProfile]) -> bool:
    """Tell whether every call of one tool has an argument that decides the matter, and no call of the other."""
    return any(
        name not in removed[other.old_name].properties
        for match, other in ((left, right), (right, left))
        for name in match.conditions
    )


def _rank_match(match: _ValueMatch) -> tuple[bool, float, _ValueMatch]:
    # An exact name goes first. Terms lose their endings, so `list_workflows` scores as well against
    # "list_workflow_runs" as against itself.
    return match.value != match.old_name, -match.score, match


def _match_values(candidate: MergeCandidate, weights: TermWeights) -> Iterator[_ValueMatch]:
    old, new, earlier_choices = candidate
    for parameter, values in new.operation_choices.items():
        if parameter in old.properties:
            continue
        for value in values:
            if value in earlier_choices.get(parameter, ()):
                continue
            score = _score_value(old, new, value, weights)
            if score >= _THRESHOLD:
                is_on_topic = _is_on_topic(old, new, value) and _takes_most_parameters(old, new)
                conditions = _list_conditions(old, new, parameter, value)
                yield _ValueMatch(old.name, new.name, parameter, value, is_on_topic, conditions, score)


def _list_conditions(old: ToolProfile, new: ToolProfile, parameter: str, value: str) -> tuple[str, ...]:
    """Find `event` in "create: Make a review. If `event` is given, it is submitted", if the old tool needed it."""
    if not old.parameters <= new.parameters:
        return ()
    text = f"{new.description}\n{as_text(as_object(new.properties[parameter]).get('description'))}"
    entry = rf"""(?m)^[ \t*\d.-]{{0,12}}['"`]?{re.escape(value)}['"`]? ?[-:] (.*)"""
    named = _CONDITION.findall(" ".join(re.findall(entry, text)))
    return tuple(name for name in named if name in old.required and name not in new.required)


def _score_value(old: ToolProfile, new: ToolProfile, value: str, weights: TermWeights) -> float:
    """Score how well the new name, together with this value of a parameter, spells out the old name."""
    value_terms = extract_name_terms(value)
    action = find_action(value_terms)
    if not _matches_action(old, new, value_terms, action):
        return 0
    spelled = new.name_terms.union(value_terms)
    if not _matches_subject(old, new, spelled):
        return 0
    verbs: frozenset[str] = frozenset()
    if old.action == (action or new.action):
        # `list_sub_issues` is `get_sub_issues`: the verbs differ, and do the same.
        verbs = find_verbs(spelled) | old.verbs

    old_vectors = weights.weigh(old)
    wider_spellings = (spelled, spelled | verbs, spelled | new.vocabulary)
    name_explained = sum(measure_coverage(old_vectors.name, terms) for terms in wider_spellings) / 3
    value_vector = weights.names.weigh(set(value_terms))
    old_terms = (verbs | old.name_terms, verbs | old.name_terms | old.text_terms)
    value_explained = sum(measure_coverage(value_vector, terms) for terms in old_terms) / 2
    parameters_kept = measure_coverage(old_vectors.parameters, new.parameters) if old.parameters else 1
    return min(0.55 * name_explained + 0.3 * value_explained + 0.15 * parameters_kept, MAX_CONFIDENCE)


def _matches_action(old: ToolProfile, new: ToolProfile, value_terms: list[str], action: str | None) -> bool:
    """Tell whether the value can do what the old tool did. `action` is that of the value's own verb."""
    if old.action and action:
        return old.action == action
    if old.name_terms.isdisjoint(value_terms):
        return False
    return not old.action or not new.action or old.action == new.action


def _matches_subject(old: ToolProfile, new: ToolProfile, spelled: frozenset[str]) -> bool:
    """Tell whether the new tool covers the old subject. `spelled` has the terms of its name and the value."""
    if old.subject and old.subject.isdisjoint(spelled | new.text_terms):
        return False
    is_mostly_spelled = len(old.subject - spelled) < len(old.subject & spelled) - 1
    return is_mostly_spelled or old.subject <= spelled | new.vocabulary


def _is_on_topic(old: ToolProfile, new: ToolProfile, value: str) -> bool:
    """Rule out `browser_close` as `browser_tabs` with "close": the old tool never spoke of tabs."""
    subject = new.subject.difference(map(normalise_word, UMBRELLAS))
    return len(subject - old.vocabulary) * 2 < max(len(subject), 1) or split_words(value) == old.name_words


def _takes_most_parameters(old: ToolProfile, new: ToolProfile) -> bool:
    return len(old.parameters - new.parameters) <= 2 + len(old.parameters & new.parameters)


def is_special_case(
    old: ToolProfile, new: ToolProfile, earlier_vocabulary: frozenset[str] = frozenset()
) -> bool:
    """Recognise a merge with no enum: `get_user_by_email` beside a `get_user` that now takes an email.

    `earlier_vocabulary` has the terms that `new` had in the old version, if it existed there.
    """
    if not new.subject or not new.subject <= old.name_terms or new.action not in (old.action, None):
        return False
    if not earlier_vocabulary and old.parameters and old.parameters <= new.parameters:
        return True
    speciality = old.subject - new.subject
    return bool(speciality) and speciality <= new.parameter_terms - earlier_vocabulary


def is_saving_tool(tool: ToolProfile) -> bool:
    """Recognise a name such as `save_issue` or `create_or_update_issue`: it both creates and updates."""
    actions = {find_action([verb]) for verb in tool.verbs}
    return not _SAVING_WORDS.isdisjoint(tool.name_words) or {"create", "update"} <= actions


def is_absorbed_by_saving(old: ToolProfile, new: ToolProfile) -> bool:
    """Recognise `create_issue` or `update_issue` in a `save_issue` that takes its parameters."""
    if old.action not in ("create", "update") or not is_saving_tool(new):
        return False
    saving_terms = set(map(normalise_word, _SAVING_WORDS))
    if not old.subject or old.subject != new.subject - saving_terms:
        return False
    return len(old.parameters - new.parameters) <= max(len(old.parameters & new.parameters) // 2, 1)
