"""Decides from the counts which deprecated names are safe to retire.

That takes evidence: days on which the name was watched and not called, while other names were called.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import cache
from itertools import pairwise

from mcpver.migrations.declarations import KINDS
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.planner import Planner
from mcpver.rewrite.usage_counts import DailyCount
from mcpver.support.phrasing import plural
from mcpver.usage.old_names import OldName, list_key_changes, list_old_names
from mcpver.usage.result import CallerUsage, DeprecatedUsage, ToolCalls, UsageReport, UsageVerdict

_MAX_SILENT_DAYS = 7


def first_day_needed(today: date, days: int) -> date:
    """Returns the first day to read. It is before the period, to show that counting had begun by then."""
    return today - timedelta(days + _MAX_SILENT_DAYS)


def assess_usage(
    manifest: Manifest, counts: Sequence[DailyCount], source: str, today: date, days: int
) -> UsageReport:
    """Builds the usage report for the last `days` days."""
    period = [today - timedelta(back) for back in range(days, -1, -1)]
    # A replica's clock may be ahead of ours, and its calls are still calls.
    counts = [DailyCount(min(count.day, today), count.use, count.calls) for count in counts]
    busy_days = {count.day for count in counts if count.calls}
    by_name: dict[tuple[str, str, str], list[DailyCount]] = defaultdict(list)
    for count in counts:
        for name in {count.use.old_name, count.use.tool}:
            by_name[count.use.kind, name, count.use.old_param].append(count)
    planners: dict[str, Planner] = {kind: manifest.planner(kind) for kind in KINDS}
    names = []
    for old in list_old_names(manifest.migrations, planners):
        own = [count for count in by_name[old.kind, old.name, old.parameter] if old.is_used_by(count.use)]
        names.append(_assess_name(old, own, busy_days, period))
    return UsageReport(
        server=manifest.name,
        source=source,
        first_day=period[0],
        last_day=today,
        names=tuple(names),
        tools=tuple(_total_by_current_name([count for count in counts if count.day >= period[0]], planners)),
        key_map=tuple(list_key_changes(manifest.migrations, planners)),
    )


def _assess_name(
    old: OldName,
    counts: list[DailyCount],
    busy_days: set[date],
    period: list[date],
) -> DeprecatedUsage:
    watched = busy_days & {count.day for count in counts}
    used = [count for count in counts if count.calls and count.day >= period[0]]
    by_day: Counter[date] = Counter()
    by_caller: dict[tuple[str, str], list[DailyCount]] = defaultdict(list)
    for count in used:
        by_day[count.day] += count.calls
        by_caller[count.use.client, count.use.caller].append(count)
    verdict: UsageVerdict
    if used:
        verdict, reason = "still-used", f"{plural(by_day.total(), 'call')}, the last on {max(by_day)}"
    elif old.is_pin_only and not watched:
        verdict, reason = "not-enough-data", "only a pin uses it, and no pinned server counted its calls here"
    elif gap := _find_gap_in_evidence(sorted(watched), period):
        verdict, reason = "not-enough-data", gap
    else:
        seen = len(watched & set(period))
        verdict = "safe-to-retire"
        reason = f"no call since {period[0]}, on {plural(seen, 'day')} with traffic"
    callers = []
    for (client, label), own in by_caller.items():
        calls = sum(count.calls for count in own)
        callers.append(CallerUsage(client, label, calls, last_used=max(count.day for count in own)))
    return DeprecatedUsage(
        kind=old.kind,
        name=old.target,
        replacement=old.replacement,
        conversion=old.conversion,
        sunset=old.sunset,
        retired=old.is_retired,
        verdict=verdict,
        reason=reason,
        calls=by_day.total(),
        daily=tuple(by_day[day] if day in watched else None for day in period),
        callers=tuple(sorted(callers, key=lambda caller: (-caller.calls, caller.caller, caller.client))),
    )


def _find_gap_in_evidence(watched: list[date], period: list[date]) -> str | None:
    """Explains why the watched days do not cover the period. Returns None if they do."""
    days = len(period) - 1
    if not watched:
        return "no calls were counted while it was watched"
    if watched[0] > period[0]:
        return f"watched only since {watched[0]}, and it takes {plural(days, 'quiet day')}"
    allowed = min(_MAX_SILENT_DAYS, days // 4)
    # Today is not over, so it is no silent day yet.
    for before, after in pairwise([*watched, period[-1]]):
        if after > period[0] and (after - before).days - 1 > allowed:
            return f"nothing was counted from {before + timedelta(1)} to {after - timedelta(1)}"
    seen = sum(day >= period[0] for day in watched)
    return f"calls were counted on only {seen} of {days} days" if 2 * seen < days else None


def _total_by_current_name(counts: list[DailyCount], planners: dict[str, Planner]) -> Iterator[ToolCalls]:
    """Totals the calls of each tool and prompt. Calls from before a rename count for the new name."""

    @cache
    def current_name(kind: str, name: str) -> str:
        targets = planners[kind].plan(name).targets
        # Nothing tells which part a call from before a split was for.
        return targets[0] if len(targets) == 1 else name

    clients: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for count in counts:
        if count.calls and not count.use.old_param:
            kind, name = count.use.kind, count.use.tool
            clients[kind, current_name(kind, name)][count.use.client] += count.calls
    for (kind, name), calls in sorted(clients.items(), key=lambda item: (-item[1].total(), item[0])):
        yield ToolCalls(kind, name, calls.total(), dict(calls.most_common()))
