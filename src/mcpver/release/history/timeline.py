"""How each tool changed over releases: the data, and its text, Markdown and JSON forms."""

from collections.abc import Iterable, Iterator
from datetime import date
from fnmatch import fnmatchcase

from msgspec import Struct

from mcpver.findings.finding import LEVELS, Finding, Level
from mcpver.release.history.migration_rows import list_conversion_rows
from mcpver.release.history.old_calls import list_coverage_to_tell, summarise_coverage
from mcpver.release.store.records import ReleaseTransition
from mcpver.render.escaping import markdown_code, markdown_text, printable
from mcpver.render.json_report import finding_as_json, to_json
from mcpver.render.outline import ReportEntry, describe_subject
from mcpver.support.bump import Bump

FORMAT = 1
_EVENTS = {
    "tool-added": "added",
    "prompt-added": "added",
    "resource-added": "added",
    "tool-removed": "removed",
    "prompt-removed": "removed",
    "resource-removed": "removed",
    "tool-renamed": "renamed",
    "prompt-renamed": "renamed",
    "tool-merged": "merged",
    "tool-split": "split",
}


class TimelineCell(Struct):
    """One tool in one release."""

    listed: bool = False
    findings: list[Finding] = []
    # The tools that it takes over from, and those that take over from it. Only a split has several of those.
    origins: list[str] = []
    successors: list[str] = []
    # In words: the conversions that begin or end, and which old calls work.
    conversions: list[str] = []
    old_calls: list[str] = []
    is_new: bool = False

    @property
    def event(self) -> str:
        """One word for what happened, or "" if nothing did."""
        for finding in self.findings:
            if finding.rule in _EVENTS:
                return _EVENTS[finding.rule]
        if self.is_new:
            return "added"
        return "changed" if self.findings or self.origins or self.conversions else ""

    @property
    def is_split(self) -> bool:
        """Whether its successors are the parts of a split."""
        return self.event == "split"

    @property
    def level(self) -> Level:
        """The worst level among its findings."""
        if not self.findings:
            return "compatible"
        return LEVELS[min(LEVELS.index(finding.level) for finding in self.findings)]

    def lines(self) -> Iterator[str]:
        """Describes what happened, with one line for each change."""
        if self.origins:
            yield f"takes over from {', '.join(self.origins)}"
        elif self.is_new and not self.findings:
            yield "first recorded"
        yield from (ReportEntry([finding]).change for finding in self.findings)
        yield from self.conversions
        yield from self.old_calls


class TimelineColumn(Struct, frozen=True):
    """One release."""

    version: str
    predecessor: str | None
    date: date | None
    bump: Bump
    hotfix: bool
    tools: int


class Timeline(Struct, frozen=True):
    """A grid of what happened to each tool in each release."""

    server: str
    columns: list[TimelineColumn]
    # By tool, then by the index of a column. Prompts, resources and the server have a row if they changed.
    rows: dict[str, dict[int, TimelineCell]]


def build_timeline(server: str, transitions: Iterable[ReleaseTransition], tool_glob: str = "*") -> Timeline:
    """Builds the grid, with the rows whose name matches `tool_glob`. Tools come before other rows."""
    columns: list[TimelineColumn] = []
    rows: dict[str, dict[int, TimelineCell]] = {}
    for index, transition in enumerate(transitions):
        columns.append(_build_column(transition))
        for name, cell in _build_cells(transition).items():
            rows.setdefault(name, {})[index] = cell
    names = sorted(rows, key=lambda name: (not any(cell.listed for cell in rows[name].values()), name))
    return Timeline(server, columns, {name: rows[name] for name in names if fnmatchcase(name, tool_glob)})


def _build_column(transition: ReleaseTransition) -> TimelineColumn:
    stamp = transition.new.stamp
    return TimelineColumn(
        version=stamp.version,
        predecessor=transition.old.stamp.version if transition.old else None,
        date=stamp.date.date() if stamp.date else None,
        bump=transition.comparison.bump,
        hotfix=stamp.hotfix,
        tools=len(transition.new.contract.callables("tool")),
    )


def _build_cells(transition: ReleaseTransition) -> dict[str, TimelineCell]:
    old_tools = transition.old.contract.callables("tool") if transition.old else {}
    cells = {}
    for name in transition.new.contract.callables("tool"):
        cells[name] = TimelineCell(listed=True, is_new=name not in old_tools)
    # Additions, removals and renames come first in each cell.
    for finding in sorted(transition.comparison.findings, key=lambda finding: finding.rule not in _EVENTS):
        cells.setdefault(describe_subject(finding), TimelineCell()).findings.append(finding)
    for rename in transition.comparison.renames:
        if rename.kind == "tool" and rename.old != rename.new:
            cells.setdefault(rename.new, TimelineCell()).origins.append(rename.old)
            cells.setdefault(rename.old, TimelineCell()).successors.append(rename.new)
    _add_migrations(cells, transition)
    return cells


def _add_migrations(cells: dict[str, TimelineCell], transition: ReleaseTransition) -> None:
    """Adds the conversions, and says of each name that changed which of its old calls work."""
    migrated: set[tuple[str, str]] = {
        (rename.kind, rename.old) for rename in transition.comparison.renames if rename.declared
    }
    for row in list_conversion_rows(transition):
        if row.tool:
            migrated.add((row.kind, row.tool))
            place = f"result {row.old}" if row.is_result else row.old
            moved = f"moves to {row.new}" if row.new not in (None, row.old) else ""
            change = "; ".join(filter(None, (row.conversion, moved)))
            cell = cells.setdefault(_name_row(row.kind, row.tool), TimelineCell())
            cell.conversions.append(f"{place}: {row.meanwhile} ({change})")
    for coverage in list_coverage_to_tell(transition.comparison, migrated):
        changed = cells.get(_name_row(coverage.kind, coverage.name))
        if changed:
            [calls] = summarise_coverage([coverage])
            changed.old_calls = [calls.verdict, *(exception.text for exception in calls.exceptions)]


def _name_row(kind: str, name: str) -> str:
    return name if kind == "tool" else f"{kind} {name}"


def _list_events(timeline: Timeline, name: str) -> Iterator[tuple[str, TimelineCell]]:
    return (
        (timeline.columns[index].version, cell) for index, cell in timeline.rows[name].items() if cell.event
    )


def timeline_as_text(timeline: Timeline) -> str:
    """Renders the timeline for a terminal, tool by tool."""
    width = max((len(column.version) for column in timeline.columns), default=0)
    lines = [f"{timeline.server}: {', '.join(column.version for column in timeline.columns)}"]
    for name in timeline.rows:
        lines += ["", name]
        for version, cell in _list_events(timeline, name):
            level: str = cell.level if cell.findings else ""
            label = f"{version:<{width}}  {level:<10}"
            for line in cell.lines():
                lines.append(f"  {label}  {line}")
                label = " " * len(label)
    return "\n".join(map(printable, lines)) + "\n"


def timeline_as_markdown(timeline: Timeline) -> str:
    """Renders the timeline as Markdown, with a section for each tool."""
    lines = [f"# History of {markdown_text(timeline.server)}"]
    for name in timeline.rows:
        lines += ["", f"## {markdown_code(name)}", ""]
        for version, cell in _list_events(timeline, name):
            lines.append(f"- **{markdown_text(version)}**" + (f" ({cell.level})" if cell.findings else ""))
            lines += [f"  - {markdown_text(line)}" for line in cell.lines()]
    return "\n".join(lines) + "\n"


def timeline_as_json(timeline: Timeline) -> str:
    """Renders the timeline as the JSON report of `mcpver history`."""
    releases = [
        {
            "version": column.version,
            "predecessor": column.predecessor,
            "date": str(column.date) if column.date else None,
            "bump": column.bump,
            "hotfix": column.hotfix,
        }
        for column in timeline.columns
    ]
    tools = {
        name: [
            {
                "release": version,
                "event": cell.event,
                "from": cell.origins,
                "to": cell.successors[0] if cell.successors and not cell.is_split else None,
                "parts": cell.successors if cell.is_split else [],
                "conversions": cell.conversions,
                "old_calls": cell.old_calls,
                "findings": list(map(finding_as_json, cell.findings)),
            }
            for version, cell in _list_events(timeline, name)
        ]
        for name in timeline.rows
    }
    return to_json({"format": FORMAT, "server": timeline.server, "releases": releases, "tools": tools})
