"""Finds, adds and updates the migration entries of a project's mcpver.toml."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.config.editing import with_migrations
from mcpver.config.migration_rules import validate_entry
from mcpver.config.mistakes import ConfigMistakeError
from mcpver.migrations.declarations import (
    Migration,
    MigrationKey,
    Migrations,
    NameChange,
    ParameterChange,
    Removal,
    target_of,
)
from mcpver.migrations.families import list_members, make_member
from mcpver.release.gate.sunsets import default_sunset
from mcpver.storage.clock import now
from mcpver.storage.files import write_together
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import JsonObject


class Declaration(NamedTuple):
    """The entries that were written, and those with another meaning that they replaced."""

    entries: list[Migration]
    replaced: list[Migration]


def find_entry(project: Project, key: MigrationKey) -> Migration | None:
    """Finds the declared migration with this key."""
    return next((entry for entry in project.config.entries() if entry.key == key), None)


def find_family_member(project: Project, kind: str, name: str) -> NameChange | None:
    """Finds the rename that a declared family implies for a name."""
    families = [entry for entry in project.config.rename if entry.is_family and entry.kind == kind]
    return next(filter(None, (make_member(family, name) for family in families)), None)


def list_released(project: Project) -> Migrations:
    """Gives the migrations as the last release recorded them."""
    return project.baseline.record.migrations if project.baseline else Migrations()


def find_releasing_version(project: Project, entry: Migration) -> str | None:
    """Gives the version that first recorded an entry. None if no release has."""
    released = list_released(project)
    recorded = [other for other in released.entries() if other.key == entry.key] or list_members(
        entry, released
    )
    return recorded[0].since if recorded else None


def list_known_definitions(project: Project, kind: str) -> dict[str, JsonObject]:
    """Gives the last released definition of every tool or prompt, even of one that is no longer served."""
    if project.baseline is None:
        return {}
    return project.baseline.record.removed.get(kind, {}) | project.baseline.contract.callables(kind)


def declare(project: Project, entry: Migration, superseded: Sequence[Migration] = ()) -> Declaration:
    """Writes an entry in place of the one with its key, and of the `superseded` ones."""
    old = find_entry(project, entry.key)
    replaced = [old, *superseded] if old else list(superseded)
    entry = complete_entry(project, entry, replaced[0] if replaced else None)
    write_entries(project, [entry], superseded)
    return Declaration([entry], [other for other in replaced if _with_dates_of(other, entry) != entry])


def complete_entry(project: Project, entry: Migration, old: Migration | None) -> Migration:
    """Checks an entry, and fills in its dates: those of the entry that it replaces, or else the defaults."""
    refuse_invalid_entry(entry)
    if old is None:
        _refuse_unknown_name(project, entry)
    else:
        entry = replace(
            entry, sunset=entry.sunset or old.sunset, since=entry.since or old.since, retired=old.retired
        )
    if isinstance(entry, Removal):
        return replace(entry, sunset=None, retired=False)
    if entry.sunset is None:
        return honour_deprecation_sunset(project, replace(entry, sunset=choose_sunset(project)))
    return entry


def refuse_invalid_entry(entry: Migration) -> None:
    """Raises McpverError for an entry that mcpver.toml may not hold."""
    try:
        validate_entry(entry)
    except ConfigMistakeError as mistake:
        key = f"{mistake.place[0]}: " if mistake.place else ""
        raise McpverError(f"cannot declare {target_of(entry)}: {key}{mistake.problem}") from None


def choose_sunset(project: Project) -> date:
    """Picks the sunset for a migration that is declared today without one."""
    return default_sunset(now().date(), project.config.policy.min_deprecation_days)


def honour_deprecation_sunset(project: Project, entry: Migration) -> Migration:
    """Makes the alias of a deprecated tool last at least as long as the tool was promised."""
    if not isinstance(entry, NameChange):
        return entry
    deprecation = find_entry(project, MigrationKey("deprecate", entry.kind, entry.old))
    if deprecation is None or deprecation.sunset is None:
        return entry
    return replace(entry, sunset=max(entry.sunset or deprecation.sunset, deprecation.sunset))


def write_entries(
    project: Project, entries: Sequence[Migration], superseded: Sequence[Migration] = ()
) -> None:
    """Writes the entries into the file as it is now, which keeps what others wrote since it was read."""
    with project.locked() as current:
        as_read, on_disk = project.config.by_key(), current.config.by_key()
        for entry in (*entries, *superseded):
            if on_disk.get(entry.key) not in (as_read.get(entry.key), entry):
                raise McpverError(
                    f"the entry for {target_of(entry)} in {current.file.path} was changed meanwhile, "
                    "so nothing was written; run this again"
                )
        edited = with_migrations(current.file, entries, superseded)
        write_together({edited.path: edited.encode()})


def _with_dates_of(entry: Migration, other: Migration) -> Migration:
    return replace(entry, sunset=other.sunset, since=other.since)


def _refuse_unknown_name(project: Project, entry: Migration) -> None:
    """Catches a misspelt name without starting the server."""
    if project.baseline is None or entry.since or isinstance(entry, ParameterChange):
        return
    kind, name = entry.key.kind, entry.key.name
    hint = "for a name that is older than the history, pass --since VERSION"
    if isinstance(entry, NameChange) and entry.is_family:
        if not any(make_member(entry, old) for old in project.baseline.contract.callables(kind)):
            raise McpverError(f"no {kind} of the last release matches {name} ({hint})")
        return
    known = set(list_known_definitions(project, kind))
    members = [find_family_member(project, kind, old) for old in known]
    known |= {other.new for other in (*project.config.rename, *members) if other and not other.is_family}
    if name not in known:
        raise McpverError(f"no release has a {kind} {name} ({hint}){did_you_mean(name, known)}")
