"""The use case of `mcpver rename`: declares renames, by name or from what the comparison guessed."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.migrating.entries import (
    choose_sunset,
    declare,
    find_entry,
    honour_deprecation_sunset,
    write_entries,
)
from mcpver.app.project import Project
from mcpver.app.releasing.gate_inputs import open_gate_input
from mcpver.findings.finding import Rename
from mcpver.migrations.declarations import (
    KINDS,
    CallableKind,
    Migration,
    MigrationKey,
    Mode,
    NameChange,
    ParameterChange,
)
from mcpver.release.gate.guesses import DoubtfulGuess, sort_guesses
from mcpver.release.gate.verdict import judge_release
from mcpver.release.history.transitions import as_migrations
from mcpver.support.errors import McpverError


class DeclaredRenames(NamedTuple):
    """The entries that were written, and the guesses that were too doubtful to write."""

    entries: list[Migration]
    left_out: list[DoubtfulGuess]


def declare_rename(project: Project, entry: NameChange | ParameterChange) -> DeclaredRenames:
    """Declares one rename, or updates the existing entry for its old name."""
    if entry.old == entry.new:
        raise McpverError(f"{entry.old} cannot be renamed to itself; for a parameter, use --param TOOL")
    return DeclaredRenames([declare(project, entry)], [])


def find_declared_mode(project: Project, kind: CallableKind, old_name: str) -> Mode | None:
    """Gives the mode of the existing rename of this name, which a correction keeps."""
    entry = find_entry(project, MigrationKey("rename", kind, old_name))
    return entry.mode if isinstance(entry, NameChange) else None


def declare_detected_renames(
    project: Project, only: str | None, choose_mode: Callable[[], Mode], sunset: date | None
) -> DeclaredRenames:
    """Declares the guessed renames that are safe to accept.

    If `only` is an old name, just that guess is declared, however doubtful it is. `choose_mode` is called
    only if a tool or prompt was renamed.
    """
    with open_gate_input(project) as gate:
        detected = judge_release(gate).comparison.renames
    doubtful: list[DoubtfulGuess] = []
    if only:
        renames = [rename for rename in detected if rename.old == only]
    else:
        renames, doubtful = sort_guesses(detected, gate.baseline.contract, gate.contract)
    needs_mode = any(r.old != r.new and not r.declared and r.kind in KINDS for r in renames)
    mode: Mode = choose_mode() if needs_mode else "error"
    entries = []
    for entry in as_migrations(renames, mode, sunset or choose_sunset(project)):
        # An entry that exists and does not fit is for a person to correct.
        if not find_entry(project, entry.key):
            entries.append(honour_deprecation_sunset(project, entry))
    for rename in renames:
        entries = _move_parameters_into_alias(project, rename, entries)
    if entries:
        write_entries(project, entries)
    return DeclaredRenames(entries, doubtful)


def _move_parameters_into_alias(
    project: Project, rename: Rename, entries: list[Migration]
) -> list[Migration]:
    """Parameters that were renamed along with their tool belong in its entry, and end with its alias."""
    if not rename.guessed_params or (rename.kind != "tool" and rename.kind != "prompt"):
        return entries
    alias = find_entry(project, MigrationKey("rename", rename.kind, rename.old))
    if not isinstance(alias, NameChange) or alias.new != rename.new:
        return entries
    guessed = {old: rename.params[old] for old in rename.guessed_params}
    moved = {MigrationKey("rename_param", rename.kind, rename.new, old) for old in guessed}
    kept = [entry for entry in entries if entry.key not in moved]
    return [*kept, replace(alias, params=alias.params | guessed)]
