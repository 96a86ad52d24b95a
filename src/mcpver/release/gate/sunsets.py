"""Checks that each deprecation and alias lasts as long as the policy and its release promised."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from msgspec.structs import replace

from mcpver.findings.finding import Finding
from mcpver.migrations.declarations import (
    KINDS,
    Conversion,
    Deprecation,
    Migration,
    Migrations,
    NameChange,
    Removal,
)
from mcpver.migrations.families import find_family_key
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.migration_findings import (
    GateRemedy,
    describe_migration,
    edit_command,
    migration_finding,
    retire_command,
)
from mcpver.release.store.records import Lineage, ReleaseStamp
from mcpver.support.phrasing import plural
from mcpver.support.version import Version

# The notice period starts with the release, which comes some time after the declaration.
_DAYS_TO_RELEASE = 14
_LONGEST_CACHE = timedelta(days=36_500)


def default_sunset(today: date, min_days: int) -> date:
    """Picks a sunset that meets the policy. It is always the first day of a month."""
    earliest = today + timedelta(days=min_days + _DAYS_TO_RELEASE)
    return (earliest.replace(day=1) + timedelta(days=32)).replace(day=1)


def why_too_early_to_end(
    entry: Migration,
    released: Migration | None,
    lineage: Lineage,
    baseline: ReleaseStamp | None,
    now: datetime,
) -> str | None:
    """Explains why a migration may not end now, or gives None. `released` is its last released form."""
    if released is None and baseline and not _is_older_than(entry, baseline):
        return "no release has announced it yet"
    announced = released or entry
    sunset = max(filter(None, (entry.sunset, announced.sunset)), default=None)
    if sunset and now.date() < sunset:
        return f"its sunset is {sunset}"
    first = lineage.find(announced.since or "")
    if first and first.date:
        # A tool list that was cached just before the announcement does not mention the migration.
        lifetime = max(stamp.ttl_ms for stamp in lineage.up_to(first)[-2:])
        expiry = first.date + min(timedelta(milliseconds=lifetime), _LONGEST_CACHE)
        if lifetime and now < expiry:
            return f"clients may hold a cached list (ttlMs {lifetime}) until {expiry:%Y-%m-%d %H:%M} UTC"
    return None


def find_sunset_problems(gate: GateInput, migrations: Migrations) -> Iterator[Finding]:
    """Finds migrations that end too early, or whose sunset is missing, too soon or in the past.

    A problem of a family is one finding, however many members it has.
    """
    released, declared = gate.released, gate.config.by_key()
    listed = {kind: set(gate.contract.callables(kind)) for kind in KINDS}
    reachable = {kind: listed[kind] | _find_forwarded_names(migrations, kind) for kind in KINDS}
    old_names = {kind: gate.baseline.contract.callables(kind) for kind in KINDS}
    problems: dict[str, Finding] = {}
    for entry in migrations.entries():
        kind, name = entry.key.kind, entry.key.name
        if _has_nothing_to_end(entry, is_listed=name in listed[kind], is_reachable=name in reachable[kind]):
            continue
        old = released.get(entry.key)
        is_removed = isinstance(entry, Deprecation) and name not in reachable[kind]
        is_new_rename = isinstance(entry, NameChange) and name in old_names[kind]
        subject = _as_declared(entry, declared)
        problem = _check_early_end(gate, subject, old, is_removed=is_removed)
        if problem is None and not entry.retired:
            problem = _check_notice_period(gate, subject, old, is_new_rename=is_new_rename)
        if problem is None and not entry.retired:
            problem = _check_overdue(gate, subject, has_ended=is_removed and old is not None)
        if problem:
            problems.setdefault(problem.fingerprint, problem)
    yield from problems.values()


def _find_forwarded_names(migrations: Migrations, kind: str) -> set[str]:
    renames = [entry for entry in migrations.rename if entry.kind == kind]
    return {entry.old for entry in renames if _keeps_calls_working(entry) and not entry.retired}


def _has_nothing_to_end(entry: Migration, *, is_listed: bool, is_reachable: bool) -> bool:
    """A removal serves nobody, and a conversion may simply last as long as the alias or pin that it serves."""
    if not isinstance(entry, Conversion):
        return isinstance(entry, Removal)
    serves_only_aliases_and_pins = entry.result is not None or not is_listed
    return not is_reachable or (serves_only_aliases_and_pins and entry.sunset is None and not entry.retired)


def _as_declared(entry: Migration, declared: dict[tuple[str, ...], Migration]) -> Migration:
    """Gives the entry that a finding should name. For a member of a family, that is the family."""
    key = find_family_key(entry)
    if key is None or not isinstance(entry, NameChange):
        return entry
    if key in declared:
        return replace(declared[key], since=entry.since)
    return replace(entry, old=key.name)


def _check_early_end(
    gate: GateInput, entry: Migration, old: Migration | None, *, is_removed: bool
) -> Finding | None:
    if not _ends_now(entry, old, is_removed=is_removed):
        return None
    reason = why_too_early_to_end(entry, old, gate.lineage, gate.baseline.stamp, gate.now)
    if reason is None:
        return None
    advice = "serve the tool again" if is_removed else "restore its entry in mcpver.toml"
    message = f"its {describe_migration(entry)} ends now, but {reason}"
    return migration_finding(entry, "ended-early", message, GateRemedy(advice))


def _check_notice_period(
    gate: GateInput, entry: Migration, old: Migration | None, *, is_new_rename: bool
) -> Finding | None:
    min_days = gate.config.policy.min_deprecation_days
    sunset = default_sunset(gate.now.date(), min_days)
    postpone = GateRemedy(command=edit_command(entry, "--sunset", str(sunset)))
    if entry.sunset is None:
        if not _keeps_calls_working(entry):
            return None
        message = f"its {describe_migration(entry)} has no sunset"
        return migration_finding(entry, "sunset-missing", message, postpone)
    start = _find_start_of_notice(gate, entry, old, is_new_rename=is_new_rename)
    if start is None:
        return None
    days = (entry.sunset - start).days
    if days >= min_days:
        return None
    notice = f"gives users {plural(days, 'day')}" if days >= 0 else "has passed already"
    message = f"its sunset, {entry.sunset}, {notice}; policy.min_deprecation_days is {min_days}"
    return migration_finding(entry, "sunset-too-soon", message, postpone, str(entry.sunset))


def _check_overdue(gate: GateInput, entry: Migration, *, has_ended: bool) -> Finding | None:
    """Asks for a migration to be retired once its sunset has passed, or its tool has been removed."""
    if entry.sunset is None or gate.is_hotfix:
        return None
    if entry.sunset >= gate.now.date() and not has_ended:
        return None
    if _keeps_calls_working(entry):
        alternative = "a later --sunset keeps it"
    else:
        alternative = "in this mode the sunset may just be deleted"
    message = f"the sunset of its {describe_migration(entry)} was {entry.sunset} ({alternative})"
    remedy = GateRemedy(command=retire_command(entry))
    return migration_finding(entry, "sunset-passed", message, remedy, str(entry.sunset))


def _ends_now(entry: Migration, old: Migration | None, *, is_removed: bool) -> bool:
    if old is None:
        return entry.retired and _keeps_calls_working(entry)
    stops_forwarding = _keeps_calls_working(old) and not _keeps_calls_working(entry)
    return not old.retired and (entry.retired or is_removed or stops_forwarding)


def _find_start_of_notice(
    gate: GateInput, entry: Migration, old: Migration | None, *, is_new_rename: bool
) -> date | None:
    """Finds the day from which the notice period counts.

    Gives None if an earlier release has judged this sunset, or it was announced before the history began.
    """
    is_no_earlier = old and old.sunset and entry.sunset and entry.sunset >= old.sunset
    if old and is_no_earlier and not _was_only_previewed(old, gate.baseline.stamp):
        return None
    if old or is_new_rename or not _is_older_than(entry, gate.baseline.stamp):
        return gate.now.date()
    first = gate.lineage.find(entry.since or "")
    return first.date.date() if first and first.date else None


def _was_only_previewed(released: Migration, baseline: ReleaseStamp) -> bool:
    """Tells whether only pre-releases announced it. Most users then first hear of it with the stable release."""
    last = Version.parse(baseline.version)
    since = Version.find(released.since or "")
    return last.is_preview and since is not None and since.numbers == last.numbers


def _keeps_calls_working(entry: Migration) -> bool:
    return not (isinstance(entry, NameChange) and entry.mode == "error")


def _is_older_than(entry: Migration, baseline: ReleaseStamp) -> bool:
    """Tells whether the entry's `since`, which may be written by hand, is at or before the baseline."""
    since = Version.find(entry.since or "")
    return since is not None and not Version.parse(baseline.version).precedes(since)
