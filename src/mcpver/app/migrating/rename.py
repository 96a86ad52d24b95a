"""The use case of `mcpver rename`: declares a rename or a removal by name."""

from msgspec.structs import replace

from mcpver.app.migrating.entries import (
    Declaration,
    complete_entry,
    declare,
    find_entry,
    find_family_member,
    find_releasing_version,
    list_known_definitions,
    list_released,
    write_entries,
)
from mcpver.app.migrating.split_selectors import find_selectors
from mcpver.app.project import Project
from mcpver.migrations.declarations import (
    Migration,
    MigrationKey,
    Mode,
    NameChange,
    ParameterChange,
    Removal,
)
from mcpver.migrations.history import schema_of
from mcpver.release.gate.migration_findings import retire_command
from mcpver.support.errors import McpverError


def declare_rename(
    project: Project, entry: NameChange | ParameterChange, *, only_dates: bool = False
) -> Declaration:
    """Declares one rename. It replaces the entry for its old name, unless the two are parts of a split.

    With `only_dates`, an entry with the same new name gets the new dates, and keeps its parameters.
    """
    if entry.old == entry.new:
        raise McpverError(f"{entry.old} cannot be renamed to itself; for a parameter, use --param TOOL")
    if isinstance(entry, ParameterChange):
        return declare(project, entry)
    _refuse_overwritten_argument(entry)
    siblings = _list_renames(project, entry.kind, entry.old)
    if not entry.when:
        if split := _declare_implied_split(project, entry, siblings):
            return split
        entry = _as_correction_of_branch(entry, siblings)
    old = find_entry(project, entry.key)
    if only_dates and isinstance(old, NameChange) and old.new == entry.new:
        entry = replace(entry, params=old.params, constants=old.constants)
    member = find_family_member(project, entry.kind, entry.old)
    if member and not siblings and not entry.is_family:
        entry = replace(entry, sunset=entry.sunset or member.sunset, retired=member.retired)
    superseded: list[Migration] = [r for r in siblings if entry.when and not r.when and r.new == entry.new]
    if removal := find_entry(project, MigrationKey("remove", entry.kind, entry.old)):
        superseded.append(removal)
    return declare(project, entry, superseded)


def declare_removal(project: Project, entry: Removal) -> Declaration:
    """Declares that a name has no successor. It replaces a rename that no release has recorded."""
    renames = _list_renames(project, entry.kind, entry.tool)
    for rename in list_released(project).rename:
        if (rename.kind, rename.old) == (entry.kind, entry.tool):
            raise McpverError(
                f"{rename.since} released the rename of {entry.tool} to {rename.new}; "
                f"end it with {retire_command(rename)}"
            )
    return declare(project, entry, renames)


def find_declared_mode(project: Project, entry: NameChange) -> Mode | None:
    """Gives the mode that a correction keeps: that of the same entry, of another branch, or of the family."""
    declared = _list_renames(project, entry.kind, entry.old)
    closest = min(declared, key=lambda other: (other.key != entry.key, other.new != entry.new), default=None)
    if closest is None and not entry.is_family:
        closest = find_family_member(project, entry.kind, entry.old)
    return closest.mode if closest else None


def _list_renames(project: Project, kind: str, old_name: str) -> list[NameChange]:
    return [entry for entry in project.config.rename if (entry.kind, entry.old) == (kind, old_name)]


def _refuse_overwritten_argument(entry: NameChange) -> None:
    """mcpver.toml may hold such an entry, so that this command can still correct it."""
    for old, new in entry.params.items():
        if new in entry.constants:
            raise McpverError(
                f"--map and --set both give {new} its value, so the caller's {old} would be lost; keep one. "
                f"For a value only where the caller gives none, use mcpver convert {entry.old}.{old} --default"
            )


def _as_correction_of_branch(entry: NameChange, siblings: list[NameChange]) -> NameChange:
    """A rename with no `when`, to the same tool as a branch of a split, corrects that branch."""
    branches = [other for other in siblings if other.new == entry.new]
    if not branches or not all(branch.when for branch in branches):
        return entry
    if len(branches) > 1:
        raise McpverError(f"several branches of {entry.old} lead to {entry.new}; choose one with --when")
    return replace(entry, when=branches[0].when)


def _declare_implied_split(
    project: Project, entry: NameChange, siblings: list[NameChange]
) -> Declaration | None:
    """Declares a split if the old tool has a parameter whose values name this new tool and the declared ones."""
    definition = list_known_definitions(project, entry.kind).get(entry.old)
    schema = schema_of(entry.kind, definition)
    if schema is None or not siblings or any(other.new == entry.new for other in siblings):
        return None
    selectors = find_selectors(schema, [entry.new, *(other.new for other in siblings)])
    if selectors is None or any(other.when and other.when != selectors[other.new] for other in siblings):
        return None
    whole = [other for other in siblings if not other.when]
    if any(find_releasing_version(project, other) for other in whole):
        return None
    branches: list[Migration] = [replace(other, when=selectors[other.new]) for other in whole]
    branches.append(complete_entry(project, replace(entry, when=selectors[entry.new]), None))
    write_entries(project, branches, whole)
    return Declaration(branches, [])
