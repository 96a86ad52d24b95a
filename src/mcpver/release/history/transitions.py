"""Compares one release with the next, and turns guessed renames into migrations."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.findings.finding import Finding, Rename
from mcpver.migrations.declarations import Migration, Migrations, Mode, NameChange, ParameterChange
from mcpver.release.gate.behaviour import behaviour_findings_from
from mcpver.release.gate.changes import changes_since, with_approvals
from mcpver.release.gate.guesses import DoubtfulGuess, sort_guesses
from mcpver.release.gate.validate_migrations import validate_migrations
from mcpver.release.store.records import NO_CHANGES, Release, ReleaseTransition


class AcceptedGuesses(NamedTuple):
    """The result of declaring a transition's guessed renames."""

    transition: ReleaseTransition
    accepted: list[Migration]
    # Why some of the accepted renames cannot be forwarded. Those get the mode `error`.
    misfits: list[Finding]
    left_out: list[DoubtfulGuess]


def compare_releases(old: Release | None, new: Release, open_enums: Sequence[str] = ()) -> ReleaseTransition:
    """Finds what changed between two releases, with the sign-offs that the new one recorded."""
    if old is None:
        return ReleaseTransition(None, new, NO_CHANGES)
    approvals = new.record.approvals
    comparison = changes_since(old, new.contract, new.record.migrations, open_enums)
    findings = with_approvals((*comparison.findings, *behaviour_findings_from(approvals)), approvals)
    return ReleaseTransition(old, new, replace(comparison, findings=findings))


def as_migrations(renames: Sequence[Rename], mode: Mode, sunset: date | None) -> list[Migration]:
    """Writes the declarations for the renames that a comparison guessed."""
    entries: list[Migration] = []
    for rename in renames:
        if rename.kind != "tool" and rename.kind != "prompt":
            continue
        if rename.old != rename.new and not rename.declared:
            entries.append(
                NameChange(
                    rename.old, rename.new, mode, rename.kind, rename.params, rename.constants, sunset=sunset
                )
            )
            continue
        for old in rename.guessed_params:
            entries.append(ParameterChange(rename.new, old, rename.params[old], rename.kind, sunset=sunset))
    return list({entry.key: entry for entry in entries}.values())


def accept_safe_guesses(transition: ReleaseTransition, mode: Mode) -> AcceptedGuesses:
    """Declares the guesses that are safe to accept, and compares the two releases again."""
    assert transition.old
    old, new = transition.old, transition.new
    safe, doubtful = sort_guesses(transition.comparison.renames, old.contract, new.contract)
    guessed = as_migrations(safe, mode, None)
    misfits = []
    if mode != "error":
        misfits = list(validate_migrations(old, new.contract, Migrations.of(guessed)))
    failing = {misfit.migration for misfit in misfits}
    for index, entry in enumerate(guessed):
        if isinstance(entry, NameChange) and entry.key in failing:
            guessed[index] = replace(entry, mode="error")
    declared = new.record.migrations.by_key()
    migrations = Migrations.of([*new.record.migrations.entries(), *guessed])
    return AcceptedGuesses(
        transition=compare_releases(old, replace(new, record=replace(new.record, migrations=migrations))),
        accepted=[entry for entry in migrations.entries() if entry.key not in declared],
        misfits=misfits,
        left_out=doubtful,
    )
