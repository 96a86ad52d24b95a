"""The use case of `mcpver history`: shows how each tool changed over releases."""

from collections.abc import Iterable, Sequence

from mcpver.app.project import Project
from mcpver.app.publishing.transitions import compare_in_order, find_release, read_transitions
from mcpver.release.history.timeline import Timeline, build_timeline
from mcpver.release.store.records import ReleaseTransition
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError
from mcpver.support.progress import track


def history_of_project(project: Project, tool_glob: str) -> Timeline:
    """Gives the timeline of all releases. With a baseline, of that release and those it descends from."""
    last = find_release(project, None)
    stamps = project.lineage.up_to(last) if project.options.baseline else project.lineage.in_order()
    return _build_matching_timeline(project.config.server.name, read_transitions(project, stamps), tool_glob)


def history_of_sources(
    sources: Sequence[Source], settings: SourceSettings, name: str | None, tool_glob: str
) -> Timeline:
    """Gives the timeline of any sources, which come oldest first."""
    transitions = compare_in_order(sources, settings)
    return _build_matching_timeline(name or transitions[-1].new.contract.name, transitions, tool_glob)


def _build_matching_timeline(
    server: str, transitions: Iterable[ReleaseTransition], tool_glob: str
) -> Timeline:
    timeline = build_timeline(server, track(transitions, "Comparing the releases"), tool_glob)
    if not timeline.rows and tool_glob != "*":
        raise McpverError(f"no release has a tool {tool_glob}; leave --tool out to see them all")
    return timeline
