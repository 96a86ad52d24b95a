"""Does each deprecation and alias last as long as the policy, and its release, promised?"""

from collections.abc import Iterator
from datetime import date, datetime, timedelta

from mcpver.findings.finding import Finding
from mcpver.migrations.declarations import Deprecation, Migration, Migrations, NameChange
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.migration_findings import (
    describe_migration,
    edit_command,
    migration_finding,
    retire_command,
)
from mcpver.release.store.records import Lineage, ReleaseStamp
from mcpver.support.phrasing import plural
from mcpver.support.version import Version

# The runway starts with the release, which comes some time after the declaration.
_DAYS_TO_RELEASE = 14
_LONGEST_CACHE = timedelta(days=36_500)


def default_sunset(today: date, min_days: int) -> date:
    """The first of a month that meets the policy."""
    earliest = today + timedelta(days=min_days + _DAYS_TO_RELEASE)
    return (earliest.replace(day=1) + timedelta(days=32)).replace(day=1)


def why_too_early_to_end(
    entry: Migration,
    released: Migration | None,
    lineage: Lineage,
    baseline: ReleaseStamp | None,
    now: datetime,
) -> str | None:
    """What stands against ending this migration now."""
    if released is None and baseline and not _is_older_than(entry, baseline):
        return "no release has announced it yet"
    sunset = max(filter(None, (entry.sunset, (released or entry).sunset)), default=None)
    if sunset and now.date() < sunset:
        return f"its sunset is {sunset}"
    first = lineage.find((released or entry).since or "")
    if first and first.date:
        # Lists from before the announcement are the ones that know nothing of it.
        lifetime = max(stamp.ttl_ms for stamp in lineage.up_to(first)[-2:])
        expiry = first.date + min(timedelta(milliseconds=lifetime), _LONGEST_CACHE)
        if lifetime and now < expiry:
            return f"clients may hold a cached list (ttlMs {lifetime}) until {expiry:%Y-%m-%d %H:%M} UTC"
    return None


def find_sunset_problems(case: GateInput, migrations: Migrations) -> Iterator[Finding]:
    today, least = case.now.date(), case.config.policy.min_deprecation_days
    released = case.released
    reachable = set(case.contract.callables("tool")) if migrations.deprecate else set()
    reachable |= {
        r.old for r in migrations.rename if r.kind == "tool" and r.mode != "error" and not r.retired
    }
    kinds = {entry.kind for entry in migrations.rename}
    last_served = {kind: case.baseline.contract.callables(kind) for kind in kinds}
    for entry in migrations.entries():
        old = released.get(entry.key)
        postpone = edit_command(entry, "--sunset", str(default_sunset(today, least)))
        is_gone = isinstance(entry, Deprecation) and entry.tool not in reachable
        is_new = isinstance(entry, NameChange) and entry.old in last_served[entry.kind]
        if _ends(entry, old, is_gone) and (
            reason := why_too_early_to_end(entry, old, case.lineage, case.baseline.stamp, case.now)
        ):
            undo = "serve the tool again" if is_gone else "restore its entry in mcpver.toml"
            yield migration_finding(
                entry, "ended-early", f"its {describe_migration(entry)} ends now, but {reason}", undo
            )
        elif entry.retired:
            continue
        elif entry.sunset is None:
            if _keeps_calls_working(entry):
                yield migration_finding(
                    entry, "sunset-missing", f"its {describe_migration(entry)} has no sunset", postpone
                )
        elif (start := _start_of_runway(case, entry, old, is_new)) and (entry.sunset - start).days < least:
            days = (entry.sunset - start).days
            runway = f"gives users {plural(days, 'day')}" if days >= 0 else "has passed already"
            message = f"its sunset, {entry.sunset}, {runway}; policy.min_deprecation_days is {least}"
            yield migration_finding(entry, "sunset-too-soon", message, postpone, str(entry.sunset))
        elif (entry.sunset < today or (is_gone and old)) and not case.is_hotfix:
            other_way = (
                "a later --sunset keeps it"
                if _keeps_calls_working(entry)
                else "in this mode the sunset may just be deleted"
            )
            message = f"the sunset of its {describe_migration(entry)} was {entry.sunset} ({other_way})"
            yield migration_finding(entry, "sunset-passed", message, retire_command(entry), str(entry.sunset))


def _keeps_calls_working(entry: Migration) -> bool:
    return not (isinstance(entry, NameChange) and entry.mode == "error")


def _ends(entry: Migration, old: Migration | None, is_gone: bool) -> bool:
    if old is None:
        return entry.retired and _keeps_calls_working(entry)
    stops_forwarding = _keeps_calls_working(old) and not _keeps_calls_working(entry)
    return not old.retired and (entry.retired or is_gone or stops_forwarding)


def _start_of_runway(case: GateInput, entry: Migration, old: Migration | None, is_new: bool) -> date | None:
    """None where the sunset was judged when it was released, or was announced before the history began."""
    last, first_told = Version.parse(case.baseline.stamp.version), Version.find((old and old.since) or "")
    # Most users first hear of it with the stable release.
    only_previewed = last.is_preview and first_told and first_told.numbers == last.numbers
    if old and old.sunset and entry.sunset and entry.sunset >= old.sunset and not only_previewed:
        return None
    if old or is_new or not _is_older_than(entry, case.baseline.stamp):
        return case.now.date()
    first = case.lineage.find(entry.since or "")
    return first.date.date() if first and first.date else None


def _is_older_than(entry: Migration, baseline: ReleaseStamp) -> bool:
    """Does a `since` that was written by hand say so?"""
    since = Version.find(entry.since or "")
    return since is not None and not Version.parse(baseline.version).precedes(since)
