"""The use case of `mcpver retire`: ends deprecated tools, old names and conversions, once that is safe."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.migrating.entries import list_released, write_entries
from mcpver.app.migrating.retire_targets import RetireTarget
from mcpver.app.project import Project
from mcpver.app.usage import UsageQuery, report_project_usage
from mcpver.migrations.declarations import Migration, NameChange, target_of
from mcpver.release.gate.sunsets import why_too_early_to_end
from mcpver.storage.clock import now
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names
from mcpver.usage.report import describe_caller, describe_verdict
from mcpver.usage.result import DeprecatedUsage, UsageReport


class Retirement(Struct, frozen=True, kw_only=True):
    """The entries that were retired under one name, or the reason why none was."""

    name: str
    entries: tuple[Migration, ...] = ()
    # The name's other branches or conversions that may not end yet, each with the reason.
    kept: tuple[tuple[Migration, str], ...] = ()
    # What the call counts say about the retired name, if they were consulted.
    usage: str = ""
    too_early_because: str = ""


def retire(
    project: Project, targets: Sequence[RetireTarget], query: UsageQuery, *, force: bool
) -> list[Retirement]:
    """Retires each target, unless its sunset is still to come or it is still used. Writes the file once."""
    judge = _RetirementJudge(project, query)
    results = []
    for target in targets:
        if force or all(entry.retired for entry in target.entries):
            results.append(Retirement(name=target.name, entries=tuple(target.entries)))
        else:
            results.append(judge.decide(target))
    retired = [_as_retired(entry) for result in results for entry in result.entries]
    if retired:
        write_entries(project, retired)
    return results


def _as_retired(entry: Migration) -> Migration:
    if isinstance(entry, NameChange):
        # A member that is retired without its family gets an entry of its own.
        return replace(entry, retired=True, family=None)
    return replace(entry, retired=True)


class _RetirementJudge:
    """Decides what may be retired today. The counts are read once, when they are first needed."""

    def __init__(self, project: Project, query: UsageQuery) -> None:
        self._project, self._query = project, query
        self._released = list_released(project).by_key()

    def decide(self, target: RetireTarget) -> Retirement:
        ready, kept = [], []
        for entry in target.entries:
            if entry.retired:
                continue
            if reason := self._why_too_early(target.members[0] if target.members else entry):
                kept.append((entry, reason))
            else:
                ready.append(entry)
        # Only the branches of a split, and the conversions of a path, may end at different times.
        if not ready or any(not entry.key.variant for entry, _ in kept):
            return Retirement(name=target.name, too_early_because=kept[0][1])
        usage = self._find_busiest(target)
        summary = describe_verdict(usage) if usage else ""
        if usage and usage.verdict == "still-used":
            subject = "it" if usage.name == target.name else usage.name
            callers = list(dict.fromkeys(map(describe_caller, usage.callers)))
            return Retirement(
                name=target.name, too_early_because=f"{subject} is {summary}, by {join_names(callers)}"
            )
        return Retirement(name=target.name, entries=tuple(ready), kept=tuple(kept), usage=summary)

    def _why_too_early(self, entry: Migration) -> str | None:
        project = self._project
        released = self._released.get(entry.key)
        return why_too_early_to_end(entry, released, project.lineage, project.baseline_stamp, now())

    def _find_busiest(self, target: RetireTarget) -> DeprecatedUsage | None:
        names = {target.name, *map(target_of, target.members)}
        matching = [
            usage for usage in self._report.names if usage.name in names and usage.kind == target.kind
        ]
        if not matching:
            return None
        busiest = max(matching, key=lambda usage: (usage.calls, usage.verdict != "safe-to-retire"))
        return replace(busiest, reason=f"{busiest.reason}, in {self._report.source}")

    @cached_property
    def _report(self) -> UsageReport:
        try:
            return report_project_usage(self._project, self._query)
        except McpverError as error:
            raise McpverError(f"{error.message}; to retire it without the counts, pass --force") from None
