"""Guesses whether each removed tool, or prompt, was renamed or merged into another."""

import re
from collections import Counter
from collections.abc import Iterator

from mcpver.diff.renames.assignment import IndexPair, choose_best_pairs, find_plausible_pairs
from mcpver.diff.renames.clues import find_cross_references, find_shared_substitutions
from mcpver.diff.renames.dispatchers import guess_dispatched_tools
from mcpver.diff.renames.families import find_affixed_names, group_into_families
from mcpver.diff.renames.likeness import is_near_copy, score_rename
from mcpver.diff.renames.merges import (
    GuessedSuccessor,
    MergeCandidate,
    guess_fixed_arguments,
    is_absorbed_by_saving,
    is_special_case,
)
from mcpver.diff.renames.profile import ProfilePair, TermWeights, ToolProfile
from mcpver.diff.wording.deprecation import list_named_replacements
from mcpver.diff.wording.terms import extract_name_terms
from mcpver.support.json_value import JsonObject, as_text

_RENAME_THRESHOLD = 0.38
_SPECIAL_CASE_THRESHOLD = 0.35
# The confidence that each kind of evidence gives.
_ANNOUNCED = 0.95
_CROSS_REFERENCED = 0.8
_IN_A_FAMILY = 0.9
_SAVED_TOGETHER = 0.85
_BY_SUBSTITUTION = 0.5
_NEAR_COPY = 0.5
_ABSORBED = 0.5
_DEPRECATION_NOTICE = re.compile(r"deprecated|obsolete|superseded|renamed to|will be removed", re.IGNORECASE)


def guess_successors(
    removed: list[JsonObject], added: list[JsonObject], kept: list[tuple[JsonObject, JsonObject]]
) -> dict[str, GuessedSuccessor]:
    """Map the name of each removed tool to its probable successor, if it has one.

    `kept` has the (old, new) definitions of the tools that are in both versions.
    """
    kept_names = {new["name"] for _, new in kept}
    guesses = dict(_find_announced_successors(removed, kept_names | {tool["name"] for tool in added}))
    unexplained = [ToolProfile(tool) for tool in removed if tool["name"] not in guesses]
    changed = [ProfilePair(ToolProfile(old), ToolProfile(new)) for old, new in kept if old != new]
    candidates = [ToolProfile(tool) for tool in added]
    announced = [tool for tool in removed if tool["name"] in guesses]
    replacements = {tool["name"]: guesses[tool["name"]].name for tool in announced}
    guesses |= guess_arguments_for(announced, added + [new for _, new in kept], replacements, _ANNOUNCED)
    if unexplained and (added or changed):
        weights = TermWeights(unexplained, candidates, [old for old, _ in kept])
        guesses |= _SuccessorSearch(unexplained, candidates, changed, weights).guess()
        guesses |= guess_dispatched_tools(unexplained, candidates, [tool.new for tool in changed], guesses)

    predecessor_counts = Counter(guess.name for guess in guesses.values())
    for name, guess in guesses.items():
        if predecessor_counts[guess.name] > 1 or (guess.fixed_argument and guess.name in kept_names):
            guesses[name] = guess._replace(merge=True)
    return guesses


def guess_arguments_for(
    removed: list[JsonObject], served: list[JsonObject], replacements: dict[str, str], confidence: float
) -> dict[str, GuessedSuccessor]:
    """Guess the fixed argument that each removed tool needs in its known replacement, if it needs one."""
    if not removed:
        return {}
    olds = [ToolProfile(tool) for tool in removed]
    names = set(replacements.values())
    news = {tool["name"]: ToolProfile(tool) for tool in served if tool["name"] in names}
    known = {name: GuessedSuccessor(replacement, confidence) for name, replacement in replacements.items()}
    candidates = [MergeCandidate(old, news[replacements[old.name]], earlier_choices={}) for old in olds]
    guesses = guess_fixed_arguments(candidates, TermWeights(olds, list(news.values()), []), known)
    guesses |= guess_dispatched_tools(olds, list(news.values()), [], known | guesses)
    return {name: guess for name, guess in guesses.items() if guess.name == replacements[name]}


def _find_announced_successors(
    removed: list[JsonObject], new_names: set[str]
) -> Iterator[tuple[str, GuessedSuccessor]]:
    """Read the replacement that a deprecated tool names, which may have existed for a long time."""
    for tool in removed:
        description = as_text(tool.get("description"))
        notice = _DEPRECATION_NOTICE.search(description)
        if not notice:
            continue
        named = new_names.intersection(list_named_replacements(description, notice.start()))
        if len(named) == 1:
            yield tool["name"], GuessedSuccessor(named.pop(), _ANNOUNCED)


class _SuccessorSearch:
    """Looks for successors among the added tools and the changed ones."""

    def __init__(
        self,
        removed: list[ToolProfile],
        added: list[ToolProfile],
        changed: list[ProfilePair],
        weights: TermWeights,
    ) -> None:
        self._removed = removed
        self._added = added
        self._changed = changed
        self._weights = weights
        self._removed_features = [_collect_features(tool) for tool in removed]

    def guess(self) -> dict[str, GuessedSuccessor]:
        """Guess renames first, then merges that need a fixed argument, then special cases."""
        pairs = self._pair_with(self._added)
        scores = self._score_renames(pairs)
        guesses = {
            self._removed[i].name: GuessedSuccessor(self._added[j].name, score)
            for i, j, score in choose_best_pairs(scores, _RENAME_THRESHOLD)
        }
        guesses |= self._find_saving_merges(pairs, guesses)
        guesses |= guess_fixed_arguments(self._list_merge_candidates(pairs), self._weights, guesses)
        for name, guess in self._find_special_cases(scores):
            guesses.setdefault(name, guess)
        return guesses | self._find_near_copy(guesses)

    def _find_saving_merges(
        self, pairs: list[IndexPair], guesses: dict[str, GuessedSuccessor]
    ) -> dict[str, GuessedSuccessor]:
        """Find a tool that creates and a tool that updates, which both became one that saves."""
        absorbed: dict[str, list[ToolProfile]] = {}
        for i, j in pairs:
            old, new = self._removed[i], self._added[j]
            rival = guesses.get(old.name)
            is_free = rival is None or rival.name == new.name or rival.confidence < _SAVED_TOGETHER
            if is_free and is_absorbed_by_saving(old, new):
                absorbed.setdefault(new.name, []).append(old)
        return {
            old.name: GuessedSuccessor(name, _SAVED_TOGETHER)
            for name, olds in absorbed.items()
            if {old.action for old in olds} == {"create", "update"}
            for old in olds
        }

    def _find_near_copy(self, guesses: dict[str, GuessedSuccessor]) -> dict[str, GuessedSuccessor]:
        """Pair the only tool that is left on each side, if they alone have their parameters."""
        successors = {guess.name for guess in guesses.values()}
        olds = [old for old in self._removed if old.name not in guesses]
        news = [new for new in self._added if new.name not in successors]
        if len(olds) != 1 or len(news) != 1 or not is_near_copy(olds[0], news[0]):
            return {}
        if any(tool.parameters == olds[0].parameters for tool in self._weights.kept_tools):
            return {}
        return {olds[0].name: GuessedSuccessor(news[0].name, _NEAR_COPY)}

    def _pair_with(self, tools: list[ToolProfile]) -> list[IndexPair]:
        """Pair the removed tools with those of `tools` that are worth scoring."""
        return list(find_plausible_pairs(self._removed_features, [_collect_features(tool) for tool in tools]))

    def _score_renames(self, pairs: list[IndexPair]) -> dict[IndexPair, float]:
        removed, added = self._removed, self._added
        text_counts = Counter(old.description for old in removed) | Counter(new.description for new in added)
        scores = {}
        for i, j in pairs:
            has_unique_text = text_counts[removed[i].description] == 1
            scores[i, j] = score_rename(removed[i], added[j], self._weights, has_unique_text=has_unique_text)
        for pair in find_shared_substitutions(removed, added, self._weights.kept_tools, pairs):
            scores[pair] = max(scores[pair], _BY_SUBSTITUTION + scores[pair] / 4)
        for pair in self._find_family_members():
            scores[pair] = max(scores.get(pair, 0), _IN_A_FAMILY)
        likely = [
            ProfilePair(removed[i], added[j]) for i, j, _ in choose_best_pairs(scores, _RENAME_THRESHOLD)
        ]
        for pair in find_cross_references(removed, added, self._changed + likely):
            scores[pair] = max(scores.get(pair, 0), _CROSS_REFERENCED)
        return scores

    def _find_family_members(self) -> Iterator[IndexPair]:
        """Pair the tools that kept their action and parameters while their names got or lost one affix."""
        old_indexes = {tool.name: index for index, tool in enumerate(self._removed)}
        new_indexes = {tool.name: index for index, tool in enumerate(self._added)}
        alike = {}
        for old_name, new_name in find_affixed_names(old_indexes, new_indexes):
            pair = old_indexes[old_name], new_indexes[new_name]
            old, new = self._removed[pair[0]], self._added[pair[1]]
            if old.verbs == new.verbs and old.parameters <= new.parameters:
                alike[old_name, new_name] = pair
        for pattern, members in group_into_families(alike).items():
            for name in members:
                yield alike[name, pattern.rename(name)]

    def _list_merge_candidates(self, pairs: list[IndexPair]) -> list[MergeCandidate]:
        candidates = [
            MergeCandidate(self._removed[i], self._added[j], earlier_choices={})
            for i, j in pairs
            if self._added[j].operation_choices
        ]
        extended = [
            tool for tool in self._changed if tool.old.operation_choices != tool.new.operation_choices
        ]
        for i, j in self._pair_with([tool.new for tool in extended]):
            tool = extended[j]
            candidates.append(MergeCandidate(self._removed[i], tool.new, tool.old.operation_choices))
        return candidates

    def _find_special_cases(self, scores: dict[IndexPair, float]) -> Iterator[tuple[str, GuessedSuccessor]]:
        for (i, j), score in sorted(scores.items(), key=lambda item: -item[1]):
            old, new = self._removed[i], self._added[j]
            if score >= _SPECIAL_CASE_THRESHOLD and is_special_case(old, new):
                yield old.name, GuessedSuccessor(new.name, round(score, 2))
        extended = [tool for tool in self._changed if tool.new.parameters - tool.old.parameters]
        for i, j in self._pair_with([tool.new for tool in extended]):
            old, tool = self._removed[i], extended[j]
            if is_special_case(old, tool.new, tool.old.vocabulary):
                yield old.name, GuessedSuccessor(tool.new.name, _ABSORBED, merge=True)


def _collect_features(tool: ToolProfile) -> set[str]:
    """Collect what a tool may share with its successor."""
    name_terms = set(tool.name_terms)
    for values in tool.operation_choices.values():
        for value in values:
            name_terms.update(extract_name_terms(value))
    return {tool.description, *(f"name {term}" for term in name_terms), *tool.text_terms, *tool.parameters}
