"""How each tool changed over releases: the data, and its text, Markdown and JSON forms."""

from collections.abc import Iterable, Iterator
from datetime import date
from fnmatch import fnmatchcase

from msgspec import Struct

from mcpver.findings.finding import LEVELS, Finding, Level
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
}


class TimelineCell(Struct):
    """One tool in one release."""

    listed: bool = False
    findings: list[Finding] = []
    # The tools that it takes over from, and the one that takes over from it.
    origins: list[str] = []
    successor: str | None = None
    is_new: bool = False

    @property
    def event(self) -> str:
        named = next((_EVENTS[f.rule] for f in self.findings if f.rule in _EVENTS), None)
        return named or ("added" if self.is_new else "changed" if self.findings or self.origins else "")

    @property
    def level(self) -> Level:
        return LEVELS[min((LEVELS.index(finding.level) for finding in self.findings), default=2)]

    def lines(self) -> Iterator[str]:
        if self.origins:
            yield f"takes over from {', '.join(self.origins)}"
        elif self.is_new and not self.findings:
            yield "first recorded"
        yield from (ReportEntry([finding]).change for finding in self.findings)


class TimelineColumn(Struct, frozen=True):
    version: str
    predecessor: str | None
    date: date | None
    bump: Bump
    hotfix: bool
    tools: int


class Timeline(Struct, frozen=True):
    server: str
    columns: list[TimelineColumn]
    # By tool, then by the index of a column. Prompts, resources and the server have a row if they changed.
    rows: dict[str, dict[int, TimelineCell]]


def build_timeline(server: str, steps: Iterable[ReleaseTransition], only: str = "*") -> Timeline:
    columns: list[TimelineColumn] = []
    rows: dict[str, dict[int, TimelineCell]] = {}

    def cell(name: str) -> TimelineCell:
        return rows.setdefault(name, {}).setdefault(len(columns), TimelineCell())

    for step in steps:
        tools, before = (
            step.new.contract.callables("tool"),
            step.old.contract.callables("tool") if step.old else {},
        )
        for name in tools:
            cell(name).listed, cell(name).is_new = True, name not in before
        for finding in sorted(step.comparison.findings, key=lambda finding: finding.rule not in _EVENTS):
            cell(describe_subject(finding)).findings.append(finding)
        for rename in step.comparison.renames:
            if rename.kind == "tool" and rename.old != rename.new:
                cell(rename.new).origins.append(rename.old)
                cell(rename.old).successor = rename.new
        stamp, previous = step.new.stamp, step.old.stamp.version if step.old else None
        day = stamp.date.date() if stamp.date else None
        columns.append(
            TimelineColumn(stamp.version, previous, day, step.comparison.bump, stamp.hotfix, len(tools))
        )
    names = sorted(rows, key=lambda name: (not any(cell.listed for cell in rows[name].values()), name))
    return Timeline(server, columns, {name: rows[name] for name in names if fnmatchcase(name, only)})


def _events(timeline: Timeline, name: str) -> Iterator[tuple[str, TimelineCell]]:
    return (
        (timeline.columns[index].version, cell) for index, cell in timeline.rows[name].items() if cell.event
    )


def timeline_as_text(timeline: Timeline) -> str:
    width = max((len(column.version) for column in timeline.columns), default=0)
    lines = [f"{timeline.server}: {', '.join(column.version for column in timeline.columns)}"]
    for name in timeline.rows:
        lines += ["", name]
        for version, cell in _events(timeline, name):
            for index, line in enumerate(cell.lines()):
                label, level = ("", "") if index else (version, cell.level * bool(cell.findings))
                lines.append(f"  {label:<{width}}  {level:<10}  {line}")
    return "\n".join(map(printable, lines)) + "\n"


def timeline_as_markdown(timeline: Timeline) -> str:
    lines = [f"# History of {markdown_text(timeline.server)}"]
    for name in timeline.rows:
        lines += ["", f"## {markdown_code(name)}", ""]
        for version, cell in _events(timeline, name):
            lines.append(f"- **{markdown_text(version)}**" + (f" ({cell.level})" if cell.findings else ""))
            lines += [f"  - {markdown_text(line)}" for line in cell.lines()]
    return "\n".join(lines) + "\n"


def timeline_as_json(timeline: Timeline) -> str:
    releases = [
        {
            "version": c.version,
            "predecessor": c.predecessor,
            "date": c.date and str(c.date),
            "bump": c.bump,
            "hotfix": c.hotfix,
        }
        for c in timeline.columns
    ]
    tools = {
        name: [
            {
                "release": version,
                "event": cell.event,
                "from": cell.origins,
                "to": cell.successor,
                "findings": list(map(finding_as_json, cell.findings)),
            }
            for version, cell in _events(timeline, name)
        ]
        for name in timeline.rows
    }
    return to_json({"format": FORMAT, "server": timeline.server, "releases": releases, "tools": tools})
