"""The use case of `mcpver retire`: ends a deprecated tool or an old name, once that is safe."""

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.migrating.entries import write_entries
from mcpver.app.project import Project
from mcpver.app.usage import UsageQuery, report_project_usage
from mcpver.migrations.declarations import CallableKind, Migration, target_of
from mcpver.release.gate.sunsets import why_too_early_to_end
from mcpver.storage.clock import now
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.phrasing import join_names
from mcpver.usage.report import describe_caller, describe_verdict
from mcpver.usage.result import DeprecatedUsage


class Retirement(Struct, frozen=True, kw_only=True):
    """The entries that were retired, or the reason why none was."""

    entries: tuple[Migration, ...] = ()
    # What the call counts say about the retired name, if they were consulted.
    usage: str = ""
    too_early_because: str = ""


def retire(
    project: Project, target: str, kind: CallableKind, query: UsageQuery, *, force: bool
) -> Retirement:
    """Retires the migrations of `target`, unless their sunset is still to come or the name is still used."""
    entries = _find_entries(project, target, kind)
    active = [entry for entry in entries if not entry.retired]
    summary = ""
    if active and not force:
        if reason := _why_too_early(project, active):
            return Retirement(too_early_because=reason)
        usage = _read_usage(project, target, kind, query)
        summary = describe_verdict(usage)
        if usage.verdict == "still-used":
            callers = list(dict.fromkeys(map(describe_caller, usage.callers)))
            return Retirement(too_early_because=f"it is {summary}, by {join_names(callers)}")
    retired = tuple(replace(entry, retired=True) for entry in entries)
    write_entries(project, retired)
    return Retirement(entries=retired, usage=summary)


def _find_entries(project: Project, target: str, kind: CallableKind) -> list[Migration]:
    declared = list(project.config.entries())
    entries = [entry for entry in declared if target_of(entry) == target and entry.key.kind == kind]
    if not entries:
        hint = (
            did_you_mean(target, map(target_of, declared))
            or "; declare one with mcpver deprecate or mcpver rename"
        )
        raise McpverError(f"{project.file.path} has no migration for {target}{hint}")
    return entries


def _why_too_early(project: Project, entries: list[Migration]) -> str | None:
    released = project.baseline.record.migrations.by_key() if project.baseline else {}
    for entry in entries:
        reason = why_too_early_to_end(
            entry, released.get(entry.key), project.lineage, project.baseline_stamp, now()
        )
        if reason:
            return reason
    return None


def _read_usage(project: Project, target: str, kind: str, query: UsageQuery) -> DeprecatedUsage:
    try:
        report = report_project_usage(project, query)
    except McpverError as error:
        raise McpverError(f"{error.message}; to retire it without the counts, pass --force") from None
    matching = [usage for usage in report.names if usage.name == target and usage.kind == kind]
    busiest = max(matching, key=lambda usage: usage.calls)
    return replace(busiest, reason=f"{busiest.reason}, in {report.source}")
