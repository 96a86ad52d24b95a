"""The use case of `mcpver rename --detected`: declares the renames that the comparison guessed."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.migrating.entries import choose_sunset, find_entry, honour_deprecation_sunset, write_entries
from mcpver.app.project import Project
from mcpver.app.releasing.gate_inputs import open_gate_input
from mcpver.diff.renames.families import group_into_families
from mcpver.findings.finding import Rename
from mcpver.migrations.declarations import KINDS, Migration, MigrationKey, Mode, NameChange
from mcpver.migrations.families import select_renamed_names
from mcpver.release.gate.changes import changes_since
from mcpver.release.gate.gate_input import GateInput, migrations_in_force
from mcpver.release.gate.guesses import DoubtfulGuess, as_migrations, sort_guesses
from mcpver.release.gate.replacements import guess_replacement_renames


class DeclaredRenames(NamedTuple):
    """The entries that were written, and the guesses that were too doubtful to write."""

    entries: list[Migration]
    left_out: list[DoubtfulGuess]


def declare_detected_renames(
    project: Project, only: str | None, choose_mode: Callable[[], Mode], sunset: date | None
) -> DeclaredRenames:
    """Declares the guessed renames that are safe to accept.

    If `only` is an old name, just that guess is declared, however weak it is. `choose_mode` is called
    only if a tool or prompt was renamed.
    """
    with open_gate_input(project) as gate:
        detected = [rename for rename in detect_renames(gate) if only in (None, rename.old)]
    renames, doubtful = sort_guesses(detected, gate.baseline.contract, gate.contract, is_named=bool(only))
    needs_mode = any(r.old != r.new and not r.declared and r.kind in KINDS for r in renames)
    mode: Mode = choose_mode() if needs_mode else "error"
    sunset = sunset or choose_sunset(project)
    entries = _gather_families(gate, list_rename_entries(project, renames, mode, sunset), mode, sunset)
    if entries:
        write_entries(project, entries)
    return DeclaredRenames(entries, doubtful)


def list_rename_entries(
    project: Project, renames: Sequence[Rename], mode: Mode, sunset: date
) -> list[Migration]:
    """Lists the entries that declare these guesses."""
    entries = []
    for entry in as_migrations(renames, mode, sunset):
        # An entry that exists and does not fit is for a person to correct.
        if not find_entry(project, entry.key):
            entries.append(honour_deprecation_sunset(project, entry))
    for rename in renames:
        entries = _move_parameters_into_alias(project, rename, entries)
    return entries


def detect_renames(gate: GateInput) -> list[Rename]:
    """Lists the renames since the baseline, both the declared and the guessed."""
    migrations = migrations_in_force(gate.config.migrations, gate.baseline, gate.contract)
    open_enums = gate.config.policy.open_enums
    return [
        *changes_since(gate.baseline, gate.contract, migrations, open_enums).renames,
        *guess_replacement_renames(gate.baseline.contract, gate.contract, migrations, open_enums),
    ]


def _move_parameters_into_alias(
    project: Project, rename: Rename, entries: list[Migration]
) -> list[Migration]:
    """Parameters that were renamed along with their tool belong in its entry, and end with its alias."""
    if not rename.guessed_params or (rename.kind != "tool" and rename.kind != "prompt"):
        return entries
    alias = find_entry(
        project, NameChange(rename.old, rename.new, "error", rename.kind, when=rename.when).key
    )
    if not isinstance(alias, NameChange) or alias.new != rename.new:
        return entries
    guessed = {old: rename.params[old] for old in rename.guessed_params}
    moved = {MigrationKey("rename_param", rename.kind, rename.new, old) for old in guessed}
    kept = [entry for entry in entries if entry.key not in moved]
    return [*kept, replace(alias, params=alias.params | guessed)]


def _gather_families(gate: GateInput, entries: list[Migration], mode: Mode, sunset: date) -> list[Migration]:
    """Replaces plain renames that follow one pattern by one entry, unless that would rename more than they do."""
    declared = gate.config.by_key().keys() | gate.released.keys()
    for kind in ("tool", "prompt"):
        renames = [entry for entry in entries if isinstance(entry, NameChange) and entry.kind == kind]
        plain = [r for r in renames if r == NameChange(r.old, r.new, mode, r.kind, sunset=sunset)]
        explicit = {rename.old for rename in (*renames, *gate.config.rename) if rename.kind == kind}
        explicit |= {removal.tool for removal in gate.config.remove if removal.kind == kind}
        old_names, served = gate.baseline.contract.callables(kind), gate.contract.callables(kind)
        for pattern, members in group_into_families((r.old, r.new) for r in plain).items():
            family = replace(plain[0], old=pattern.old, new=pattern.new)
            if family.key in declared or not explicit.issuperset(
                select_renamed_names(family, old_names, served)
            ):
                continue
            declared.add(family.key)
            gathered = {MigrationKey("rename", family.kind, name) for name in members}
            entries = [family, *(entry for entry in entries if entry.key not in gathered)]
    return entries
