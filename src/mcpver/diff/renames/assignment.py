"""Matches removed things with added things, without trying every pair. Both are named by their index."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import product
from typing import NamedTuple, TypeAlias

# The index of a removed thing, and the index of an added one.
IndexPair: TypeAlias = tuple[int, int]

_TRY_ALL_BELOW = 2_500
_CANDIDATES_EACH = 8
_MAX_VOTES = 400


class ScoredPair(NamedTuple):
    """A match between a removed thing and an added one."""

    old_index: int
    new_index: int
    score: float


def find_plausible_pairs(removed: Sequence[Set[str]], added: Sequence[Set[str]]) -> Iterator[IndexPair]:
    """Find the pairs worth scoring, given each thing's features.

    In short lists that is every pair. In long lists it is those that share the rarest features.
    """
    if len(removed) * len(added) <= _TRY_ALL_BELOW:
        yield from product(range(len(removed)), range(len(added)))
        return
    holders: dict[str, list[int]] = {}
    for new_index, features in enumerate(added):
        for feature in features:
            holders.setdefault(feature, []).append(new_index)
    for old_index, features in enumerate(removed):
        for new_index in _choose_candidates(features, holders):
            yield old_index, new_index


def _choose_candidates(features: Set[str], holders: dict[str, list[int]]) -> list[int]:
    """Let each feature vote for the added things that have it, the rarest feature first."""
    votes: Counter[int] = Counter()
    budget = _MAX_VOTES
    for count, feature in sorted(
        (len(holders[feature]), feature) for feature in features if feature in holders
    ):
        votes.update(holders[feature][:budget])
        budget -= count
        if budget <= 0:
            break
    return [candidate for candidate, _ in votes.most_common(_CANDIDATES_EACH)]


def choose_best_pairs(scores: dict[IndexPair, float], threshold: float) -> list[ScoredPair]:
    """Match one to one, the best score first."""
    pairs = []
    matched_old: set[int] = set()
    matched_new: set[int] = set()
    for (old, new), score in sorted(scores.items(), key=lambda item: (-item[1], item[0])):
        if score >= threshold and old not in matched_old and new not in matched_new:
            matched_old.add(old)
            matched_new.add(new)
            pairs.append(ScoredPair(old, new, round(score, 2)))
    return pairs
