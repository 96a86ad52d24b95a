"""Guesses what became of the tools, or prompts, that are gone: renamed, merged, or removed."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mcpver.diff.renames.assignment import choose_best_pairs, find_plausible_pairs
from mcpver.diff.renames.clues import find_cross_references, find_shared_substitutions
from mcpver.diff.renames.likeness import (
    is_on_topic,
    is_special_case,
    score_fixed_argument,
    score_rename,
    takes_its_arguments,
)
from mcpver.diff.renames.profile import TermWeights, ToolProfile
from mcpver.diff.wording.terms import extract_name_terms
from mcpver.support.json_value import JsonObject, as_text

_RENAME_THRESHOLD = 0.38
_SPECIAL_CASE_THRESHOLD = 0.35
_SELECTOR_THRESHOLD = 0.6
_ANNOUNCED = 0.95
_CROSS_REFERENCED = 0.8
_BY_SUBSTITUTION = 0.5
_ABSORBED = 0.5
_RETIRING = re.compile(r"deprecated|obsolete|superseded|renamed to|will be removed", re.IGNORECASE)
_POINTER = re.compile(
    r"(?:\buse|replaced by|superseded by|in favou?r of|renamed to)\s+(?:the\s+)?[`'\"]?([\w.-]*\w)",
    re.IGNORECASE,
)


class GuessedSuccessor(NamedTuple):
    name: str
    confidence: float
    merge: bool = False
    # The argument that selects the old behaviour, as (parameter, value).
    selector: tuple[str, str] | None = None


class _Offer(NamedTuple):
    """A tool that may have absorbed an old one. `known` has the selector values that it had already."""

    old: ToolProfile
    new: ToolProfile
    known: dict[str, list[str]]


def guess_successors(
    gone: list[JsonObject], fresh: list[JsonObject], kept: list[tuple[JsonObject, JsonObject]]
) -> dict[str, GuessedSuccessor]:
    """By old name. `kept` has the (old, new) definitions of the tools that are in both versions."""
    survivors = {new["name"] for _, new in kept}
    found = dict(_announced(gone, survivors | {tool["name"] for tool in fresh}))
    edited = [(ToolProfile(old), ToolProfile(new)) for old, new in kept if old != new]
    olds = [ToolProfile(tool) for tool in gone if tool["name"] not in found]
    news = [ToolProfile(tool) for tool in fresh]
    if olds and (news or edited):
        found |= _guess(olds, news, edited, TermWeights(olds, news, [old for old, _ in kept]))
    heirs = Counter(successor.name for successor in found.values())
    return {
        name: successor._replace(
            merge=successor.merge
            or heirs[successor.name] > 1
            or bool(successor.selector and successor.name in survivors)
        )
        for name, successor in found.items()
    }


def _guess(
    olds: list[ToolProfile],
    news: list[ToolProfile],
    edited: list[tuple[ToolProfile, ToolProfile]],
    weights: TermWeights,
) -> dict[str, GuessedSuccessor]:
    features = [_features(old) for old in olds]
    pairs = list(find_plausible_pairs(features, [_features(new) for new in news]))
    uses = Counter(old.description for old in olds) | Counter(new.description for new in news)
    scores = {
        (i, j): score_rename(olds[i], news[j], weights, distinctive_text=uses[olds[i].description] == 1)
        for i, j in pairs
    }

    for pair in find_shared_substitutions(olds, news, weights.background, pairs):
        scores[pair] = max(scores[pair], _BY_SUBSTITUTION + scores[pair] / 4)
    likely = [(olds[i], news[j]) for i, j, _ in choose_best_pairs(scores, _RENAME_THRESHOLD)]
    for pair in find_cross_references(olds, news, edited + likely):
        scores[pair] = max(scores.get(pair, 0), _CROSS_REFERENCED)
    found = {
        olds[i].name: GuessedSuccessor(news[j].name, score)
        for i, j, score in choose_best_pairs(scores, _RENAME_THRESHOLD)
    }

    hosts = [(before, after) for before, after in edited if before.selectors != after.selectors]
    offers = [_Offer(olds[i], news[j], {}) for i, j in pairs if news[j].selectors]
    for i, j in find_plausible_pairs(features, [_features(after) for _, after in hosts]):
        offers.append(_Offer(olds[i], hosts[j][1], hosts[j][0].selectors))
    found |= _selected(offers, weights, found)

    for (i, j), score in sorted(scores.items(), key=lambda item: -item[1]):
        if score >= _SPECIAL_CASE_THRESHOLD and is_special_case(olds[i], news[j]):
            found.setdefault(olds[i].name, GuessedSuccessor(news[j].name, round(score, 2)))
    grown = [(before, after) for before, after in edited if after.parameters - before.parameters]
    for i, j in find_plausible_pairs(features, [_features(after) for _, after in grown]):
        before, after = grown[j]
        if is_special_case(olds[i], after, before.vocabulary):
            found.setdefault(olds[i].name, GuessedSuccessor(after.name, _ABSORBED, merge=True))
    return found


def _features(profile: ToolProfile) -> set[str]:
    values = (
        word
        for values in profile.selectors.values()
        for value in values
        for word in extract_name_terms(value)
    )
    names = (f"name {word}" for word in (*profile.name_terms, *values))
    return {profile.description, *names, *profile.text_terms, *profile.parameters}


def _announced(gone: list[JsonObject], present: set[str]) -> Iterator[tuple[str, GuessedSuccessor]]:
    """A deprecated tool often names its replacement, which may have stood beside it for long."""
    for tool in gone:
        description = as_text(tool.get("description"))
        if notice := _RETIRING.search(description):
            named = {
                match[1] for match in _POINTER.finditer(description, max(notice.start() - 80, 0))
            } & present
            if len(named) == 1:
                yield tool["name"], GuessedSuccessor(named.pop(), _ANNOUNCED)


def _selected(
    offers: list[_Offer], weights: TermWeights, renames: dict[str, GuessedSuccessor]
) -> dict[str, GuessedSuccessor]:
    """Gives each old tool the value that names it best, and each value to one old tool."""
    ranked = [
        (
            # Terms lose their endings, so list_workflows fits list_workflow_runs as well as it fits itself.
            value != old.name,
            -fit,
            old.name,
            new.name,
            parameter,
            value,
            is_on_topic(old, new, value) and takes_its_arguments(old, new),
        )
        for old, new, known in offers
        for parameter, values in new.selectors.items()
        if parameter not in old.properties
        for value in values
        if value not in known.get(parameter, ())
        and (fit := score_fixed_argument(old, new, value, weights)) >= _SELECTOR_THRESHOLD
    ]
    selected: dict[str, GuessedSuccessor] = {}
    taken: set[tuple[str, str, str]] = set()
    doubtful = set()
    for _, negated_fit, old_name, new_name, parameter, value, on_topic in sorted(ranked):
        rename = renames.get(old_name)
        outranked = rename is not None and rename.name != new_name and rename.confidence > -negated_fit
        if old_name not in selected and (new_name, parameter, value) not in taken and not outranked:
            taken.add((new_name, parameter, value))
            selected[old_name] = GuessedSuccessor(
                new_name, round(-negated_fit * (1 if on_topic else 0.8), 2), selector=(parameter, value)
            )
            if not on_topic and (rename is None or rename.name != new_name):
                doubtful.add(old_name)
    # Several old tools that each find their value in one enum vouch for one another.
    heirs = Counter(successor.name for successor in selected.values())
    return {name: found for name, found in selected.items() if name not in doubtful or heirs[found.name] > 1}
