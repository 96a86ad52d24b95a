"""Connects the gate to a repository's release tools: changesets, release-please and semantic-release."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from mcpver.app.project import Project
from mcpver.findings.finding import GateObservations
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.verdict import GateVerdict
from mcpver.release.store.project_version import CHANGESETS, CONVENTIONAL_COMMITS
from mcpver.release.tooling.server_json import warn_of_old_server_json
from mcpver.storage.files import write_together
from mcpver.support.errors import McpverError
from mcpver.support.version import Version


def add_pending_version(project: Project, gate: GateInput) -> GateInput:
    """Adds the version that the release tool would choose now, if `server.version_from` names a tool."""
    kind, _, package = (project.config.server.version_from or "").partition(":")
    if kind == CHANGESETS:
        from mcpver.release.tooling import changesets

        pending = changesets.read_pending_version(changesets.find_package(project.folder / package))
    elif kind == CONVENTIONAL_COMMITS:
        from mcpver.release.tooling import commit_history

        current = max(filter(None, (Version.parse(gate.baseline.stamp.version), gate.declared)))
        release_file = project.store.path_of(current.text)
        pending = commit_history.read_pending_version(project.folder / package, current, release_file)
    else:
        return gate
    return replace(gate, pending=pending)


def observe_release_tools(project: Project, gate: GateInput, verdict: GateVerdict) -> GateObservations:
    """Notes a server.json that has fallen behind, and a release tool that the gate does not read."""
    current = verdict.version or gate.declared or Version.parse(gate.baseline.stamp.version)
    notes = list(warn_of_old_server_json(project.folder, current))
    if verdict.version is None and verdict.comparison.bump != "none":
        notes += _suggest_version_source(project)
    return GateObservations(notes=tuple(notes))


def update_prettier_ignore(project: Project) -> list[Path]:
    """Lists the project's JSON files in each .prettierignore that lacks them. Gives the changed files."""
    with project.locked() as current:
        changes = current.ignore_in_prettier()
        write_together(changes)
    return list(changes)


def _suggest_version_source(project: Project) -> Iterator[str]:
    from mcpver.release.tooling.version_sources import find_release_tool

    if (project.config.server.version_from or "").startswith((CHANGESETS, CONVENTIONAL_COMMITS)):
        return
    # This is only advice, so a tool's unreadable file does not stop the check.
    with suppress(McpverError):
        if tool := find_release_tool(project.folder):
            yield (
                f"This repository uses {tool.name}, and the bump that is pending there was not checked. "
                f'To check it, set server.version_from = "{tool.version_from}".'
            )
