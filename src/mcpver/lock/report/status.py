"""The report of `status`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.findings.finding import Comparison, Finding, Size
from mcpver.findings.subject import FindingSubject
from mcpver.lock.report.changes import (
    TREATMENT_WORDS,
    build_change_section,
    build_served_section,
    find_treatment,
)
from mcpver.lock.report.definitions import make_definition_finder
from mcpver.lock.report.summary import describe_settled_names, server_as_json, summarize_server
from mcpver.lock.review.change import PendingChange
from mcpver.lock.server_status import ServerStatus
from mcpver.render.report import Report, ReportSection, build_sections
from mcpver.storage.repository_paths import line_of_name, path_in_repository
from mcpver.support.phrasing import plural

# If more changes of a server are served as approved, they share one section.
_MAX_SERVED_SECTIONS = 3


class ChangeGroup(NamedTuple):
    """What is reviewed together: one change, or all those of a server that are served as approved."""

    server: ServerStatus
    changes: list[PendingChange]

    def build_section(self, accept_flags: str | None) -> ReportSection:
        """Builds its section, which ends in the command that accepts it unless `accept_flags` is None."""
        if len(self.changes) == 1:
            return build_change_section(self.server, self.changes[0], accept_flags)
        return build_served_section(self.server, self.changes, accept_flags)


def build_status_report(
    servers: Sequence[ServerStatus], problems: Sequence[str], *, accept_flags: str = "", verbose: bool = False
) -> Report:
    """Builds the report that every output format renders.

    `problems` are the clients' files that could not be read. `accept_flags` let `accept` find the same locks.
    """
    changes = [group.build_section(accept_flags) for group in group_changes(servers, one_by_one=verbose)]
    unchecked = list(_report_unchecked(servers, problems))
    gaps = [
        replace(one, names_subject=True) for one in build_sections(("Not checked", "breaking", unchecked))
    ]
    sections = (*changes, *gaps)
    findings = tuple(
        finding for section in sections for entry in section.entries for finding in entry.findings
    )
    renames = tuple(rename for server in servers for change in server.changes for rename in change.renames)
    failing = [*(finding for section in changes for finding in section.entries[-1].findings), *unchecked]
    return Report(
        command="status",
        sources=(", ".join(dict.fromkeys(describe_lock_path(server.lock_path) for server in servers)),),
        headline=_write_headline(servers, problems),
        summary=tuple(map(summarize_server, servers)),
        comparison=Comparison(findings=findings, renames=renames, size=Size(0, 0, {})),
        sections=sections,
        failing=frozenset(finding.fingerprint for finding in failing),
        footer=tuple(_write_footer(servers, accept_flags, verbose)),
        extra={
            "servers": [server_as_json(server, verbose=verbose) for server in servers],
            "problems": problems,
        },
        locate=_locate_in_lock,
        definitions=make_definition_finder(servers),
        side_titles=("Approved", "Offered"),
    )


def group_changes(servers: Sequence[ServerStatus], *, one_by_one: bool = False) -> list[ChangeGroup]:
    """Puts the changes in the order in which they are reviewed: what is held first, whichever server has it."""
    groups = []
    for treatment in TREATMENT_WORDS:
        for server in servers:
            changes = [one for one in server.changes if find_treatment(one, server.guards) == treatment]
            if treatment == "served" and len(changes) > _MAX_SERVED_SECTIONS and not one_by_one:
                groups.append(ChangeGroup(server, changes))
            else:
                groups += [ChangeGroup(server, [change]) for change in changes]
    return groups


def describe_lock_path(path: Path) -> str:
    """Names a lock from the working folder, if it is below that."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _report_unchecked(servers: Sequence[ServerStatus], problems: Sequence[str]) -> Iterator[Finding]:
    for server in servers:
        if server.problem:
            facts = {"server": server.key, "lock": str(server.lock_path)}
            subject, message = FindingSubject("server", server.key), server.problem.message
            finding = subject.finding("server-not-checked", f"{server.key}: {message}")
            yield replace(finding, facts=facts)
    for problem in problems:
        yield FindingSubject("server", "").finding(
            "server-not-checked", f"cannot read {problem}", old=problem
        )


def _write_headline(servers: Sequence[ServerStatus], problems: Sequence[str]) -> str:
    waiting = sum(len(server.changes) for server in servers)
    unchecked = sum(server.problem is not None for server in servers)
    parts = []
    if waiting:
        changed = sum(bool(server.changes) for server in servers)
        parts.append(f"{plural(waiting, 'change')} to review in {plural(changed, 'server')}")
    if unchecked:
        parts.append(f"{plural(unchecked, 'server')} not checked")
    if problems:
        parts.append(f"{plural(len(problems), 'file')} not read")
    locked = sum(server.locked is not None for server in servers)
    return ", ".join(parts) or f"Nothing to review in {plural(locked, 'server')}"


def _write_footer(servers: Sequence[ServerStatus], accept_flags: str, verbose: bool) -> Iterator[str]:
    if verbose:
        for server in servers:
            yield from describe_settled_names(server, accept_flags)
    if any(server.changes for server in servers):
        yield "The lines with + are all the text that accepting lets the model see. --deny keeps a tool out for good."
        if any(
            change.all_renames and not change.is_denied for server in servers for change in server.changes
        ):
            yield "Accepting a rename repairs your permission rules. --keep-names serves the old name instead."
        if not verbose and any(len(group.changes) > 1 for group in group_changes(servers)):
            yield "With --verbose, each change has a command of its own."
        yield f"To go through the changes on a terminal: mcpver accept{accept_flags}"
    if any(server.locked and server.guards.unguarded for server in servers):
        yield "To put the guard in front of the servers that have none: mcpver lock --wrap"
    if any(server.last_seen for server in servers):
        yield "With --connect, the servers are asked what they offer now."


def _locate_in_lock(finding: Finding) -> tuple[str, int]:
    lock = finding.facts.get("lock", "")
    if not os.path.isfile(lock):
        return "", 0
    return path_in_repository(Path(lock)), line_of_name(Path(lock), finding.name)
