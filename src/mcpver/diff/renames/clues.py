"""Evidence of a rename that lies outside the two tools. Each gives pairs of (old index, new index)."""

import re
from collections.abc import Iterable, Iterator

from mcpver.diff.renames.profile import ToolProfile
from mcpver.diff.wording.terms import dice_similarity

# Only a compound name is told from prose.
_COMPOUND_NAME = re.compile(r"\b[^\W_]++(?:[_-]++[^\W_]++)+|\b[a-z]++[A-Z]\w*")


def find_cross_references(
    olds: list[ToolProfile], news: list[ToolProfile], others: Iterable[tuple[ToolProfile, ToolProfile]]
) -> Iterator[tuple[int, int]]:
    """Another tool's description said "call X first", and now says "call Y first"."""
    went, came = ({profile.name: index for index, profile in enumerate(side)} for side in (olds, news))
    for before, after in others:
        dropped = (went.keys() & _COMPOUND_NAME.findall(before.description)) - {before.name}
        gained = (came.keys() & _COMPOUND_NAME.findall(after.description)) - {after.name}
        if len(dropped) == len(gained) == 1:
            yield went[dropped.pop()], came[gained.pop()]


def find_shared_substitutions(
    olds: list[ToolProfile], news: list[ToolProfile], kept: list[ToolProfile], pairs: list[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """One word gave way to another across a family, and at least two members kept a signature of their own."""
    versions = [_holders([*side, *kept]) for side in (olds, news)]
    families: dict[tuple[frozenset[str], frozenset[str]], list[tuple[int, int]]] = {}
    for i, j in pairs:
        old, new = olds[i], news[j]
        edit = old.subject - new.subject, new.subject - old.subject
        if all(edit) and new.verbs and new.verbs <= old.verbs:
            families.setdefault(edit, []).append((i, j))
    for family in families.values():
        signed = {i for i, j in family if _share_a_signature(olds[i], news[j], versions)}
        if len(signed) > 1:
            yield from family


def _share_a_signature(old: ToolProfile, new: ToolProfile, versions: list[dict[str, set[int]]]) -> bool:
    """Several parameters that no other tool has together."""
    shared = old.parameters & new.parameters
    if len(shared) < 3 or dice_similarity(old.parameters, new.parameters) < 0.6:
        return False
    return all(len(set.intersection(*(holders[name] for name in shared))) == 1 for holders in versions)


def _holders(profiles: list[ToolProfile]) -> dict[str, set[int]]:
    holders: dict[str, set[int]] = {}
    for index, profile in enumerate(profiles):
        for name in profile.parameters:
            holders.setdefault(name, set()).add(index)
    return holders
