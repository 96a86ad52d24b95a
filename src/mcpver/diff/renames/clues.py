"""Finds evidence of a rename that lies outside the two tools themselves."""

import re
from collections.abc import Iterable, Iterator

from mcpver.diff.renames.assignment import IndexPair
from mcpver.diff.renames.profile import ProfilePair, ToolProfile
from mcpver.diff.wording.terms import dice_similarity

# Only a name of several words can be told from prose.
_COMPOUND_NAME = re.compile(r"\b[^\W_]++(?:[_-]++[^\W_]++)+|\b[a-z]++[A-Z]\w*")


def find_cross_references(
    removed: list[ToolProfile], added: list[ToolProfile], others: Iterable[ProfilePair]
) -> Iterator[IndexPair]:
    """Pair X with Y where another tool's description said "call X first", and now says "call Y first"."""
    removed_indexes = {tool.name: index for index, tool in enumerate(removed)}
    added_indexes = {tool.name: index for index, tool in enumerate(added)}
    for old, new in others:
        old_mentions = (removed_indexes.keys() & _COMPOUND_NAME.findall(old.description)) - {old.name}
        new_mentions = (added_indexes.keys() & _COMPOUND_NAME.findall(new.description)) - {new.name}
        if len(old_mentions) == len(new_mentions) == 1:
            yield removed_indexes[old_mentions.pop()], added_indexes[new_mentions.pop()]


def find_shared_substitutions(
    removed: list[ToolProfile], added: list[ToolProfile], kept: list[ToolProfile], pairs: list[IndexPair]
) -> Iterator[IndexPair]:
    """Find the families of tools in whose names one word replaced another.

    A family counts only if at least two of its members kept parameters that identify them.
    """
    versions = [_index_by_parameter(removed + kept), _index_by_parameter(added + kept)]
    families: dict[tuple[frozenset[str], frozenset[str]], list[IndexPair]] = {}
    for i, j in pairs:
        old, new = removed[i], added[j]
        removed_terms, added_terms = old.subject - new.subject, new.subject - old.subject
        if removed_terms and added_terms and new.verbs and new.verbs <= old.verbs:
            families.setdefault((removed_terms, added_terms), []).append((i, j))
    for family in families.values():
        identified = {i for i, j in family if _share_unique_parameters(removed[i], added[j], versions)}
        if len(identified) > 1:
            yield from family


def _share_unique_parameters(old: ToolProfile, new: ToolProfile, versions: list[dict[str, set[int]]]) -> bool:
    """Tell whether both tools have several parameters that no other tool has together."""
    shared = old.parameters & new.parameters
    if len(shared) < 3 or dice_similarity(old.parameters, new.parameters) < 0.6:
        return False
    for tools_by_parameter in versions:
        tools_with_all = set.intersection(*(tools_by_parameter[name] for name in shared))
        if len(tools_with_all) != 1:
            return False
    return True


def _index_by_parameter(tools: list[ToolProfile]) -> dict[str, set[int]]:
    tools_by_parameter: dict[str, set[int]] = {}
    for index, tool in enumerate(tools):
        for name in tool.parameters:
            tools_by_parameter.setdefault(name, set()).add(index)
    return tools_by_parameter
