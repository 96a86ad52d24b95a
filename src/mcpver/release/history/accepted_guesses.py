"""Declares, for two sources, the guessed renames and the detected conversions that are safe to accept."""

from typing import NamedTuple

from msgspec.structs import replace

from mcpver.findings.finding import Finding, Rename
from mcpver.migrations.declarations import Migration, Migrations, Mode, NameChange
from mcpver.release.gate.conversions import DetectedConversion, detect_conversions
from mcpver.release.gate.guesses import DoubtfulGuess, as_migrations, sort_guesses, without_parameters
from mcpver.release.gate.validate_migrations import validate_migrations
from mcpver.release.history.transitions import compare_releases
from mcpver.release.store.records import ReleaseTransition


class AcceptedGuesses(NamedTuple):
    """The result of declaring what was guessed and detected for a transition."""

    transition: ReleaseTransition
    accepted: list[Migration]
    # Why some of the accepted renames cannot be forwarded. Those get the mode `error`.
    misfits: list[Finding]
    left_out: list[DoubtfulGuess]
    proposed: list[DetectedConversion]


def with_migrations_added(transition: ReleaseTransition, entries: list[Migration]) -> ReleaseTransition:
    """Compares the two releases again, with these entries in place of those that have their keys."""
    if not entries:
        return transition
    record = transition.new.record
    by_key = record.migrations.by_key() | {entry.key: entry for entry in entries}
    record = replace(record, migrations=Migrations.of(list(by_key.values())))
    return compare_releases(transition.old, replace(transition.new, record=record))


def accept_safe_guesses(transition: ReleaseTransition, mode: Mode) -> AcceptedGuesses:
    """Declares the renames that are safe to accept, and then the conversions that are proved under them."""
    assert transition.old
    old, contract, declared = transition.old, transition.new.contract, transition.new.record.migrations
    renames = [_without_declared_paths(rename, declared) for rename in transition.comparison.renames]
    safe, doubtful = sort_guesses(renames, old.contract, contract)
    known = declared.by_key()
    guessed = [entry for entry in as_migrations(safe, mode, None) if entry.key not in known]
    transition = with_migrations_added(transition, guessed)

    detected = detect_conversions(old, contract, transition.new.record.migrations, transition.comparison)
    conversions: list[Migration] = [found.entry for found in detected if not found.doubt]
    transition = with_migrations_added(transition, conversions)

    forwarded = {entry.key: entry for entry in guessed if isinstance(entry, NameChange) and mode != "error"}
    all_misfits = validate_migrations(old, contract, transition.new.record.migrations) if forwarded else ()
    misfits = [misfit for misfit in all_misfits if misfit.migration in forwarded]
    failing = {misfit.migration for misfit in misfits}
    transition = with_migrations_added(
        transition, [replace(entry, mode="error") for key, entry in forwarded.items() if key in failing]
    )
    return AcceptedGuesses(
        transition=transition,
        accepted=[entry for entry in transition.new.record.migrations.entries() if entry.key not in known],
        misfits=misfits,
        left_out=[guess for guess in doubtful if not _is_covered(guess, detected)],
        proposed=[found for found in detected if found.doubt],
    )


def _without_declared_paths(rename: Rename, declared: Migrations) -> Rename:
    """A parameter that a conversion moves or drops gets no guess."""
    settled = {
        entry.path
        for entry in declared.convert
        if entry.param and (entry.kind, entry.tool) == (rename.kind, rename.old) and (entry.to or entry.drop)
    }
    return without_parameters(rename, settled.intersection(rename.guessed_params))


def _is_covered(guess: DoubtfulGuess, detected: list[DetectedConversion]) -> bool:
    """Whether the conversions, accepted or proposed, say where each of its parameters goes."""
    rename = guess.rename
    moved = {found.entry.param for found in detected if found.entry.tool == rename.old and found.entry.to}
    return guess.concerns_parameters and moved.issuperset(rename.guessed_params)
