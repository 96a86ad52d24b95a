"""The use case of `mcpver deprecate`: declares that tools will end."""

from collections.abc import Sequence
from datetime import date

from mcpver.app.migrating.entries import complete_entry, write_entries
from mcpver.app.migrating.name_globs import is_glob, select_matching
from mcpver.app.project import Project
from mcpver.migrations.declarations import Deprecation, Migration
from mcpver.support.errors import McpverError


def deprecate(
    project: Project, tools: Sequence[str], *, replacement: str | None, sunset: date | None, since: str | None
) -> list[Migration]:
    """Declares or updates the deprecations of these names or globs, and returns the entries as written.

    An existing entry keeps whatever is not given.
    """
    declared = {entry.tool: entry for entry in project.config.deprecate}
    names = dict.fromkeys(name for tool in tools for name in _expand_glob(project, tool, replacement))
    entries = []
    for name in names:
        old = declared.get(name)
        kept_replacement = old.replacement if old else None
        entry = Deprecation(name, replacement or kept_replacement, sunset=sunset, since=since)
        entries.append(complete_entry(project, entry, old))
    write_entries(project, entries)
    return entries


def _expand_glob(project: Project, tool: str, replacement: str | None) -> list[str]:
    """A glob stands for tools of the last release, except the replacement and those that have gone since."""
    released = project.baseline.contract.callables("tool") if project.baseline else {}
    if tool in released or not is_glob(tool):
        return [tool]
    excluded = {replacement}
    excluded |= {entry.old for entry in project.config.rename if entry.kind == "tool" and not entry.when}
    excluded |= {entry.tool for entry in project.config.remove if entry.kind == "tool"}
    names = select_matching(tool, sorted(released.keys() - excluded))
    if not names:
        raise McpverError(f"no tool of the last release matches {tool}")
    return names
