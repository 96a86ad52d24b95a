"""What `accept` tells a person: what it decided, and what that does to the clients' rules."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.audit.report import build_audit_report
from mcpver.audit.result import AuditResult
from mcpver.lock.acceptance import ServerUpdate
from mcpver.lock.approval_editor import NameOutcome
from mcpver.lock.report.changes import describe_name
from mcpver.lock.report.summary import describe_guards
from mcpver.lock.server_status import ServerStatus
from mcpver.render.report import Report
from mcpver.support.phrasing import join_names, plural

_OUTCOMES: dict[NameOutcome, str] = {
    "approved": "approved",
    "denied": "denied",
    "dropped": "dropped from the lock",
    "kept": "kept, so the guard serves the old names and refuses the new",
    "optional": "marked as optional, since the server's version is the same",
    "unchanged": "was approved already",
}


def describe_update(server: ServerStatus, update: ServerUpdate) -> Iterator[str]:
    """Gives a line for each outcome with its names, and says if a denial cannot be enforced."""
    names_by_outcome: dict[NameOutcome, list[str]] = {}
    for (kind, name), outcome in update.outcomes.items():
        predecessors = [
            rename.old
            for rename in update.renames
            if (rename.kind, rename.new) == (kind, name) and rename.old != name
        ]
        origin = f" (successor of {join_names(predecessors)})" if predecessors else ""
        names_by_outcome.setdefault(outcome, []).append(describe_name(kind, name) + origin)
    for outcome, names in names_by_outcome.items():
        yield f"{server.key}: {', '.join(names)}: {_OUTCOMES[outcome]}"
    if "kept" in update.outcomes.values() and server.guards.unguarded:
        places = join_names(list(server.guards.unguarded))
        yield f"{server.key} has no guard at {places}, so the new names are used there. Run mcpver lock --wrap."
    if "denied" in update.outcomes.values():
        yield "To undo a denial, take its fingerprint from: mcpver status --verbose"
        if server.guards.unguarded:
            guards = describe_guards(server.guards, has_denials=True)
            yield f"{server.key} is {guards}. Run mcpver lock --wrap, or add a deny rule in the client."


def build_rules_report(audit: AuditResult) -> Report:
    """Builds the report of the rules that some decisions affect: those that the patch repairs, and the others."""
    repaired = [replace(finding, remedy="the patch below") for finding in audit.fixed]
    report = build_audit_report(replace(audit, findings=(*repaired, *audit.findings)), verbose=False)
    stale = len(repaired) + sum(finding.rule != "mention" for finding in audit.findings)
    headline = f"Permission rules: {plural(stale, 'finding')}, and the patch repairs {len(repaired)}"
    if not repaired:
        headline = (
            f"Permission rules: {plural(stale, 'finding')}" if stale else "Permission rules: none is affected"
        )
    return replace(report, headline=headline)
