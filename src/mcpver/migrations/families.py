"""Expands a family rename, such as `*` to `jira_*`, into the ordinary renames that are its members.

Only mcpver.toml has the family's own entry. Releases, manifests and the planner see its members.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import TypeAlias

from msgspec.structs import replace

from mcpver.migrations.declarations import Migration, MigrationKey, Migrations, NameChange

# Gives the old names that belong to a family which no release has recorded.
ChooseMembers: TypeAlias = Callable[[NameChange], Iterable[str]]


def translate_name(name: str, from_pattern: str, to_pattern: str) -> str | None:
    """Puts what the star of one pattern matches in place of the other's. None if the name does not match."""
    prefix, _, suffix = from_pattern.partition("*")
    if len(name) <= len(prefix) + len(suffix) or not name.startswith(prefix) or not name.endswith(suffix):
        return None
    return to_pattern.replace("*", name.removeprefix(prefix).removesuffix(suffix))


def make_member(family: NameChange, old_name: str) -> NameChange | None:
    """Gives the rename that a family implies for one name. None if the name does not match."""
    new_name = translate_name(old_name, family.old, family.new)
    if new_name is None:
        return None
    return replace(family, old=old_name, new=new_name, family=family.old)


def find_family_key(entry: Migration) -> MigrationKey | None:
    """Gives the key of the family that a migration is a member of."""
    if isinstance(entry, NameChange) and entry.family:
        return MigrationKey("rename", entry.kind, entry.family)
    return None


def list_members(family: Migration, migrations: Migrations) -> list[NameChange]:
    """Lists the members that a family has among expanded migrations."""
    key = family.key
    return [entry for entry in migrations.rename if find_family_key(entry) == key]


def find_new_pattern(members: Iterable[NameChange]) -> str:
    """Finds the `to` of the family that these are the members of. A release records only its `from`."""
    patterns: Counter[str] = Counter()
    for member in members:
        stem, new = translate_name(member.old, member.family or "*", "*") or member.old, member.new
        starts = (start for start in range(len(new)) if new.startswith(stem, start))
        patterns.update(f"{new[:start]}*{new[start + len(stem) :]}" for start in starts)
    return max(patterns, key=patterns.__getitem__, default="*")


def expand_families(declared: Migrations, released: Migrations, choose: ChooseMembers) -> Migrations:
    """Replaces each family by its members. A released family keeps the members that it was released with.

    A name with a rename or a removal of its own is no member, and no name is in two families.
    """
    families = [entry for entry in declared.rename if entry.is_family]
    if not families:
        return declared
    renames = [entry for entry in declared.rename if not entry.is_family]
    taken = {(entry.kind, entry.old) for entry in renames}
    taken |= {(entry.kind, entry.tool) for entry in declared.remove}
    recorded = {family.key: [member.old for member in list_members(family, released)] for family in families}
    # Released families take their members first.
    for family in sorted(families, key=lambda family: not recorded[family.key]):
        for name in recorded[family.key] or sorted(choose(family)):
            member = make_member(family, name)
            if member and (family.kind, name) not in taken:
                taken.add((family.kind, name))
                renames.append(member)
    return Migrations.of([*renames, *replace(declared, rename=()).entries()])


def expand_released_families(declared: Migrations, released: Migrations) -> Migrations:
    """Replaces the released families by their members, and leaves the others as they are."""
    expanded = expand_families(declared, released, lambda _: ())
    unreleased = [entry for entry in declared.rename if entry.is_family and not list_members(entry, released)]
    return replace(expanded, rename=(*expanded.rename, *unreleased))


def select_renamed_names(family: NameChange, old_names: Iterable[str], served: Collection[str]) -> list[str]:
    """Selects the old names that the server no longer lists, and whose new name it does list."""
    return [
        name
        for name in old_names
        if name not in served and translate_name(name, family.old, family.new) in served
    ]
