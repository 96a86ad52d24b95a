"""Matches things that went with things that came, without trying every pair."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import product

_TRY_ALL_BELOW = 2_500
_CANDIDATES = 8
_MAX_LOOKED_AT = 400


def find_plausible_pairs(olds: Sequence[Set[str]], news: Sequence[Set[str]]) -> Iterator[tuple[int, int]]:
    """Index pairs worth scoring. In a large list, those that share the rarest features."""
    if len(olds) * len(news) <= _TRY_ALL_BELOW:
        yield from product(range(len(olds)), range(len(news)))
        return
    holders: dict[str, list[int]] = {}
    for index, features in enumerate(news):
        for feature in features:
            holders.setdefault(feature, []).append(index)
    for index, features in enumerate(olds):
        votes: Counter[int] = Counter()
        budget = _MAX_LOOKED_AT
        for _, feature in sorted(
            (len(holders[feature]), feature) for feature in features if feature in holders
        ):
            votes.update(holders[feature][:budget])
            budget -= len(holders[feature])
            if budget <= 0:
                break
        yield from ((index, candidate) for candidate, _ in votes.most_common(_CANDIDATES))


def choose_best_pairs(scores: dict[tuple[int, int], float], threshold: float) -> list[tuple[int, int, float]]:
    """One to one, best first."""
    pairs = []
    olds: set[int] = set()
    news: set[int] = set()
    for (old, new), score in sorted(scores.items(), key=lambda item: (-item[1], item[0])):
        if score >= threshold and old not in olds and new not in news:
            olds.add(old)
            news.add(new)
            pairs.append((old, new, round(score, 2)))
    return pairs
