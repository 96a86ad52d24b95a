"""The step from one release to the next, as the notes and the history tell it."""

from collections.abc import Sequence
from datetime import date

from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Finding, Rename, Size
from mcpver.migrations.declarations import Migration, Migrations, Mode, NameChange, ParameterChange
from mcpver.release.gate.behaviour import behaviour_findings_from
from mcpver.release.gate.changes import changes_since, with_approvals
from mcpver.release.gate.guesses import DoubtfulGuess, sort_guesses
from mcpver.release.gate.validate_migrations import validate_migrations
from mcpver.release.store.records import Release, ReleaseTransition


def compare_releases(old: Release | None, new: Release, open_enums: Sequence[str] = ()) -> ReleaseTransition:
    if old is None:
        return ReleaseTransition(None, new, Comparison(findings=(), renames=(), size=Size(0, 0, {})))
    comparison = changes_since(old, new.contract, new.record.migrations, open_enums)
    findings = (*comparison.findings, *behaviour_findings_from(new.record.approvals))
    return ReleaseTransition(
        old, new, replace(comparison, findings=with_approvals(findings, new.record.approvals))
    )


def as_migrations(renames: Sequence[Rename], mode: Mode, sunset: date | None) -> list[Migration]:
    """Declarations for what a comparison guessed."""
    entries: dict[tuple[str, ...], Migration] = {}
    for rename in renames:
        if rename.kind != "tool" and rename.kind != "prompt":
            continue
        found: list[Migration]
        if rename.old != rename.new and not rename.declared:
            found = [
                NameChange(
                    rename.old, rename.new, mode, rename.kind, rename.params, rename.constants, sunset=sunset
                )
            ]
        else:
            found = [
                ParameterChange(rename.new, old, rename.params[old], rename.kind, sunset=sunset)
                for old in rename.guessed_params
            ]
        entries |= {entry.key: entry for entry in found}
    return list(entries.values())


def with_guesses_accepted(
    step: ReleaseTransition, mode: Mode
) -> tuple[ReleaseTransition, list[Finding], list[DoubtfulGuess]]:
    """Declares the guesses that are safe to accept.

    Also gives why some cannot be forwarded (those get the mode `error`), and the guesses that were left out.
    """
    assert step.old
    safe, doubtful = sort_guesses(step.comparison.renames, step.old.contract, step.new.contract)
    guessed = as_migrations(safe, mode, None)
    unfit = (
        list(validate_migrations(step.old, step.new.contract, Migrations.of(guessed)))
        if mode != "error"
        else []
    )
    failing = {problem.migration for problem in unfit}
    guessed = [
        replace(e, mode="error") if isinstance(e, NameChange) and e.key in failing else e for e in guessed
    ]
    record = replace(
        step.new.record, migrations=Migrations.of([*step.new.record.migrations.entries(), *guessed])
    )
    return compare_releases(step.old, replace(step.new, record=record)), unfit, doubtful
