"""Looks up the variants of a union, so that pairing two large unions does not try each with each."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property

from mcpver.schema.diff.variants import UnionVariant

# One variant is compared with at most this many of the other union. It keeps the cost linear.
_MAX_CANDIDATES = 16


class VariantIndex:
    """The variants of one union, or some of them."""

    def __init__(self, variants: list[UnionVariant]) -> None:
        self._variants = variants
        first_tags = variants[0].tags if variants else {}
        self._common_tags = [name for name in first_tags if all(name in one.tags for one in variants)]
        self._name_counts_by_tags: dict[Hashable, Counter[str]] = {}

    def list_candidates(self, other: UnionVariant) -> list[UnionVariant]:
        """Lists the variants that may be the counterpart of `other`, in order.

        If there are many, it gives those that share the rarest traits with it.
        """
        positions = self._select_by_tag(other)
        if len(positions) > _MAX_CANDIDATES:
            positions = self._select_by_rarest_traits(other)
        return [self._variants[position] for position in positions]

    def collect_compatible_names(self, other: UnionVariant, except_for: UnionVariant) -> frozenset[str]:
        """Collects the property names of the variants that do not conflict with `other`.

        `except_for` is one of those variants, and is left out.
        """
        tags = frozenset(other.tags.items())
        if tags not in self._name_counts_by_tags:
            self._name_counts_by_tags[tags] = Counter(
                name for variant in self._list_compatible(other) for name in variant.names
            )
        counts = self._name_counts_by_tags[tags]
        return frozenset(counts).difference(name for name in except_for.names if counts[name] == 1)

    def _list_compatible(self, other: UnionVariant) -> list[UnionVariant]:
        variants = [self._variants[position] for position in self._select_by_tag(other)]
        return [variant for variant in variants if not variant.conflicts_with(other)]

    def _select_by_tag(self, other: UnionVariant) -> Sequence[int]:
        """Gives all positions, without those of the variants that conflict with `other` in a tag that all have."""
        for name in self._common_tags:
            if name in other.tags:
                sharing = [self._positions.get((name, value), []) for value in other.tags[name]]
                return sorted(set[int]().union(*sharing))
        return range(len(self._variants))

    def _select_by_rarest_traits(self, other: UnionVariant) -> Sequence[int]:
        sharing = [self._positions.get(trait, []) for trait in other.list_traits()]
        # Lists of one length are ordered by their positions, so that every run chooses the same.
        sharing.sort(key=lambda positions: (len(positions), positions[:_MAX_CANDIDATES]))
        chosen: set[int] = set()
        for positions in sharing:
            chosen.update(positions[: _MAX_CANDIDATES - len(chosen)])
        return sorted(chosen)

    @cached_property
    def _positions(self) -> dict[Hashable, list[int]]:
        """Maps each trait to the positions of the variants that have it."""
        positions: dict[Hashable, list[int]] = {}
        for position, variant in enumerate(self._variants):
            for trait in variant.list_traits():
                positions.setdefault(trait, []).append(position)
        return positions
