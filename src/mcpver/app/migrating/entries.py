"""rename, deprecate and retire: each edits mcpver.toml."""

from collections.abc import Callable, Sequence
from datetime import date

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.app.usage import UsageQuery, report_project_usage
from mcpver.config.editing import with_migrations
from mcpver.migrations.declarations import (
    CallableKind,
    Deprecation,
    Migration,
    Mode,
    NameChange,
    ParameterChange,
    target_of,
)
from mcpver.release.gate.guesses import DoubtfulGuess, sort_guesses
from mcpver.release.gate.sunsets import default_sunset, why_too_early_to_end
from mcpver.release.gate.verdict import judge_release
from mcpver.release.history.transitions import as_migrations
from mcpver.storage.clock import now
from mcpver.storage.files import write_atomically
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.phrasing import join_names
from mcpver.usage.report import describe_caller, describe_verdict
from mcpver.usage.result import DeprecatedUsage


def existing(project: Project, key: tuple[str, ...]) -> Migration | None:
    return next((entry for entry in project.config.entries() if entry.key == key), None)


def declare(project: Project, entry: Migration) -> Migration:
    """Adds the entry. Where it is there already, what this one leaves out stays as it was."""
    old = existing(project, entry.key)
    if not isinstance(entry, Deprecation) and entry.old == entry.new:
        raise McpverError(f"{entry.old} cannot be renamed to itself; for a parameter, use --param TOOL")
    if old is None:
        _check_known(project, entry)
    elif isinstance(entry, NameChange) and isinstance(old, NameChange):
        entry = replace(entry, params=old.params | entry.params, constants=old.constants | entry.constants)
    elif isinstance(entry, Deprecation) and isinstance(old, Deprecation):
        entry = replace(entry, replacement=entry.replacement or old.replacement)
    if old:
        entry = replace(
            entry, sunset=entry.sunset or old.sunset, since=entry.since or old.since, retired=old.retired
        )
    entry = entry if entry.sunset else _outliving(project, replace(entry, sunset=_usual_sunset(project)))
    _write(project, [entry])
    return entry


def accept_detected(
    project: Project, only: str | None, mode: Callable[[], Mode], sunset: date | None
) -> tuple[list[Migration], list[DoubtfulGuess]]:
    """Declares the guessed renames. Gives the new entries, and the guesses that were too doubtful.

    Naming an old name in `only` vouches for its guess. `mode` is asked only if a tool or prompt was renamed.
    """
    with project.case() as case:
        found = judge_release(case).comparison.renames
    if only:
        renames, doubtful = [rename for rename in found if rename.old == only], list[DoubtfulGuess]()
    else:
        renames, doubtful = sort_guesses(found, case.baseline.contract, case.contract)
    needs_mode = any(r.old != r.new and not r.declared and r.kind in ("tool", "prompt") for r in renames)
    entries = as_migrations(renames, mode() if needs_mode else "error", sunset or _usual_sunset(project))
    # An entry that is there and does not fit is for a person to correct.
    entries = [_outliving(project, entry) for entry in entries if not existing(project, entry.key)]
    for rename in renames:
        known = existing(project, ("rename", rename.kind, rename.old, ""))
        if rename.guessed_params and isinstance(known, NameChange) and known.new == rename.new:
            # They came with the new name, and last as long as its alias does.
            keys = [("rename_param", rename.kind, rename.new, old) for old in rename.guessed_params]
            params = known.params | {old: rename.params[old] for old in rename.guessed_params}
            entries = [*(entry for entry in entries if entry.key not in keys), replace(known, params=params)]
    if entries:
        _write(project, entries)
    return entries, doubtful


def retire(
    project: Project, target: str, kind: CallableKind, counts: UsageQuery, *, force: bool
) -> tuple[list[Migration], str]:
    """Gives the entries that it retired, with what the counts say of them; or none, with why it is too early."""
    entries = [
        entry for entry in project.config.entries() if (target_of(entry), entry.key[1]) == (target, kind)
    ]
    if not entries:
        hint = (
            did_you_mean(target, map(target_of, project.config.entries()))
            or "; declare one with mcpver deprecate or mcpver rename"
        )
        raise McpverError(f"{project.file.path} has no migration for {target}{hint}")
    released = project.baseline.record.migrations.by_key() if project.baseline else {}
    for entry in entries:
        reason = why_too_early_to_end(
            entry, released.get(entry.key), project.lineage, project.baseline_stamp, now()
        )
        if reason and not (force or entry.retired):
            return [], reason
    standing = (
        None if force or all(entry.retired for entry in entries) else _standing(project, target, kind, counts)
    )
    if standing and standing.verdict == "still-used":
        return (
            [],
            f"it is {describe_verdict(standing)}, by {join_names(list(dict.fromkeys(map(describe_caller, standing.callers))))}",
        )
    entries = [replace(entry, retired=True) for entry in entries]
    _write(project, entries)
    return entries, describe_verdict(standing) if standing else ""


def _standing(project: Project, target: str, kind: str, counts: UsageQuery) -> DeprecatedUsage:
    try:
        report = report_project_usage(project, counts)
    except McpverError as error:
        raise McpverError(f"{error.message}; to retire it without the counts, pass --force") from None
    own = [standing for standing in report.names if (standing.name, standing.kind) == (target, kind)]
    found = max(own, key=lambda standing: standing.calls)
    return replace(found, reason=f"{found.reason}, in {report.source}")


def _outliving(project: Project, entry: Migration) -> Migration:
    """The alias of a deprecated tool lasts as long as the tool was promised."""
    promise = existing(project, ("deprecate", *entry.key[1:])) if isinstance(entry, NameChange) else None
    return replace(entry, sunset=max(filter(None, (entry.sunset, (promise or entry).sunset)), default=None))


def _usual_sunset(project: Project) -> date:
    return default_sunset(now().date(), project.config.policy.min_deprecation_days)


def _check_known(project: Project, entry: Migration) -> None:
    """Catches a misspelt name without starting the server."""
    _, kind, name, _ = entry.key
    if project.baseline is None or entry.since or isinstance(entry, ParameterChange):
        return
    known = {*project.baseline.contract.callables(kind), *project.baseline.record.removed.get(kind, ())}
    known |= {other.new for other in project.config.rename}
    if name not in known:
        older = "for a name that is older than the history, pass --since VERSION"
        raise McpverError(f"no release has a {kind} {name} ({older}){did_you_mean(name, known)}")


def _write(project: Project, entries: Sequence[Migration]) -> None:
    """Edits the file as it is now, so that what others wrote since it was first read is kept."""
    with project.locked() as current:
        for entry in entries:
            if existing(current, entry.key) not in (existing(project, entry.key), entry):
                raise McpverError(
                    f"the entry for {target_of(entry)} in {current.file.path} was changed meanwhile, "
                    "so nothing was written; run this again"
                )
        edited = with_migrations(current.file, entries)
        write_atomically(edited.path, edited.text.encode(edited.encoding))
