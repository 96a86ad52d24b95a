"""Finds, adds and updates the migration entries of a project's mcpver.toml."""

from collections.abc import Sequence
from datetime import date

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.config.editing import with_migrations
from mcpver.migrations.declarations import (
    Deprecation,
    Migration,
    MigrationKey,
    NameChange,
    ParameterChange,
    target_of,
)
from mcpver.release.gate.sunsets import default_sunset
from mcpver.storage.clock import now
from mcpver.storage.files import write_atomically
from mcpver.support.errors import McpverError, did_you_mean


def find_entry(project: Project, key: MigrationKey) -> Migration | None:
    """Finds the declared migration with this key."""
    return next((entry for entry in project.config.entries() if entry.key == key), None)


def declare(project: Project, entry: Migration) -> Migration:
    """Adds the entry, and returns it as written. If it exists, what this one leaves out stays as it was."""
    old = find_entry(project, entry.key)
    if old is None:
        _refuse_unknown_name(project, entry)
    else:
        entry = _merge_entries(old, entry)
    if entry.sunset is None:
        entry = honour_deprecation_sunset(project, replace(entry, sunset=choose_sunset(project)))
    write_entries(project, [entry])
    return entry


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


def write_entries(project: Project, entries: Sequence[Migration]) -> None:
    """Writes the entries into the file as it is now, which keeps what others wrote since it was read."""
    with project.locked() as current:
        for entry in entries:
            if find_entry(current, entry.key) not in (find_entry(project, entry.key), entry):
                raise McpverError(
                    f"the entry for {target_of(entry)} in {current.file.path} was changed meanwhile, "
                    "so nothing was written; run this again"
                )
        edited = with_migrations(current.file, entries)
        write_atomically(edited.path, edited.text.encode(edited.encoding))


def _merge_entries(old: Migration, new: Migration) -> Migration:
    if isinstance(new, NameChange) and isinstance(old, NameChange):
        new = replace(new, params=old.params | new.params, constants=old.constants | new.constants)
    elif isinstance(new, Deprecation) and isinstance(old, Deprecation):
        new = replace(new, replacement=new.replacement or old.replacement)
    return replace(new, sunset=new.sunset or old.sunset, since=new.since or old.since, retired=old.retired)


def _refuse_unknown_name(project: Project, entry: Migration) -> None:
    """Catches a misspelt name without starting the server."""
    if project.baseline is None or entry.since or isinstance(entry, ParameterChange):
        return
    kind, name = entry.key.kind, entry.key.name
    known = {*project.baseline.contract.callables(kind), *project.baseline.record.removed.get(kind, ())}
    known |= {other.new for other in project.config.rename}
    if name not in known:
        hint = "for a name that is older than the history, pass --since VERSION"
        raise McpverError(f"no release has a {kind} {name} ({hint}){did_you_mean(name, known)}")
