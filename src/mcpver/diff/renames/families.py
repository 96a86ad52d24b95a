"""Recognises a family: many tools whose names got, lost or changed one prefix or suffix."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# Fewer renames than this are clearer one by one.
MIN_FAMILY_SIZE = 3
_WORD_BOUNDARY = re.compile(r"^|$|(?<=[\W_])|(?=[\W_])")


class NamePattern(NamedTuple):
    """The `from` and `to` of a family. The star stands for the part of a name that stays."""

    old: str
    new: str

    def rename(self, name: str) -> str:
        """Give the new name for an old one that follows this pattern."""
        prefix, _, suffix = self.old.partition("*")
        return self.new.replace("*", name.removeprefix(prefix).removesuffix(suffix))


def group_into_families(renames: Iterable[tuple[str, str]]) -> dict[NamePattern, list[str]]:
    """Map each pattern that several of the (old, new) names follow to their old names, the largest first."""
    followers: dict[NamePattern, list[str]] = {}
    for old, new in renames:
        for pattern in dict.fromkeys(_list_patterns(old, new)):
            followers.setdefault(pattern, []).append(old)
    families = {}
    grouped: set[str] = set()
    for pattern in sorted(followers, key=lambda pattern: (-len(followers[pattern]), len(pattern.old))):
        members = [name for name in followers[pattern] if name not in grouped]
        if len(members) >= MIN_FAMILY_SIZE:
            families[pattern] = members
            grouped.update(members)
    return families


def _list_patterns(old: str, new: str) -> Iterator[NamePattern]:
    if "*" in old or "*" in new:
        return
    if old in new:
        yield NamePattern("*", new.replace(old, "*", 1))
    for boundary in _WORD_BOUNDARY.finditer(old):
        start, end = old[: boundary.start()], old[boundary.start() :]
        if end and new.endswith(end):
            yield NamePattern(f"{start}*", f"{new.removesuffix(end)}*")
        if start and new.startswith(start):
            yield NamePattern(f"*{end}", f"*{new.removeprefix(start)}")


def find_affixed_names(old_names: Iterable[str], new_names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the (old, new) names of which one is the other with a prefix or a suffix."""
    old_set, new_set = dict.fromkeys(old_names), dict.fromkeys(new_names)
    for new in new_set:
        yield from ((old, new) for old in _list_ends(new) if old in old_set)
    for old in old_set:
        yield from ((old, new) for new in _list_ends(old) if new in new_set)


def _list_ends(name: str) -> Iterator[str]:
    for separator in re.finditer(r"[\W_]", name):
        yield name[: separator.start()]
        yield name[separator.end() :]
