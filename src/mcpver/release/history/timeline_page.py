"""The history as one HTML page that needs nothing else. Without scripts it only loses its filter."""

from collections.abc import Iterator

from mcpver.findings.finding import Finding
from mcpver.release.history.timeline import Timeline, TimelineCell, TimelineColumn
from mcpver.render.html.entries import render_change, render_edit, render_proof
from mcpver.render.html.frame import escape, render_page, show_text
from mcpver.render.outline import ReportEntry

_SIGNS = {"added": "+", "removed": "\u00d7", "renamed": "→", "merged": "→", "split": "→"}
_SCRIPT = """
const text = document.querySelector("[type=search]"), breaks = document.querySelector("[type=checkbox]");
document.querySelector("form").hidden = false;
document.querySelector("form").onsubmit = () => false;
document.querySelector("form").oninput = () => {
  for (const row of document.querySelectorAll("tbody tr")) {
    const matches = row.cells[0].textContent.toLowerCase().includes(text.value.trim().toLowerCase());
    row.hidden = !matches || (breaks.checked && !row.querySelector(".breaking"));
  }
};
"""
_STYLE = """
body { height: 100vh; display: grid; grid-template: auto minmax(0, 1fr) / minmax(0, 1fr) 27rem; }
@media (max-width: 900px) { body { grid-template: auto minmax(0, 3fr) minmax(0, 2fr) / minmax(0, 1fr); } }
body:not(:has(section:target)) { grid-template: auto minmax(0, 1fr) / minmax(0, 1fr); }
body:not(:has(section:target)) aside { display: none; }
header { grid-column: 1 / -1; padding: .8rem 1rem; border-bottom: 1px solid var(--line); }
h2 { margin-bottom: .5rem; } header p { color: var(--quiet); }
main, aside { overflow: auto; } aside { padding: 1rem; border-left: 1px solid var(--line); overflow-wrap: anywhere; }
table { border-collapse: separate; border-spacing: 0; }
thead th { position: sticky; top: 0; z-index: 2; padding: .4rem .45rem; border-bottom: 1px solid var(--line); }
th { background: var(--page); white-space: nowrap; } thead small { display: block; font-size: 11px; }
tbody th { position: sticky; left: 0; z-index: 1; padding: 0 1rem; max-width: min(40vw, 19rem); overflow: hidden;
  text-overflow: ellipsis; text-align: left; font: 13px ui-monospace, monospace; }
tbody tr:hover th { text-decoration: underline; } td { height: 1.7rem; padding: 0; text-align: center; }
td.listed { background: linear-gradient(var(--line), var(--line)) center / 100% 3px no-repeat; }
.mark { display: inline-block; min-width: 1.3rem; border: 1.5px solid; border-radius: .7rem; font-size: 12px;
  font-weight: 600; line-height: 1.15rem; text-align: center; text-decoration: none; background: var(--page); }
.mark.breaking { background: var(--breaking); border-color: var(--breaking); color: var(--page); }
.mark.review { border-radius: 2px; }
section:not(:target) { display: none; } section { scroll-margin: 1rem; }
li { padding: .5rem 0; border-top: 1px solid var(--line); } .note { margin-top: .3rem; }
"""
_BODY = """<header><h1>History of {server}</h1>
<p><span class="mark breaking">2</span> breaking &nbsp; <span class="mark review">2</span> to review &nbsp;
<span class="mark compatible">2</span> compatible.
A number counts the changes; + is added, \u00d7 removed, → renamed, merged or split.
Choose a mark to see the findings behind it.</p>
<form hidden><input type="search" placeholder="Filter by name" aria-label="Filter by name">
<label><input type="checkbox"> only with breaks</label></form></header>
<main><table><thead><tr><th scope="col">Tool</th>{columns}</tr></thead><tbody>
{rows}
</tbody></table></main>
<aside aria-live="polite">
{panels}
</aside>"""


def timeline_as_html(timeline: Timeline) -> str:
    """Renders the timeline as a grid. Each mark in it links to a panel with the findings behind it."""
    row_numbers = {name: number for number, name in enumerate(timeline.rows)}
    rows, panels = [], []
    for name, cells in timeline.rows.items():
        row = f'<tr><th scope="row" title="{escape(name)}">{escape(name)}</th>'
        for index, column in enumerate(timeline.columns):
            cell = cells.get(index, TimelineCell())
            row += '<td class="listed">' if cell.listed else "<td>"
            if cell.event and (cell.findings or cell.origins or column.predecessor):
                anchor = f"c{row_numbers[name]}-{index}"
                label = escape(f"{name} in {column.version}: {cell.event}")
                row += _render_mark(cell, anchor, label)
                details = "".join(_render_panel(cell, row_numbers, index))
                panels.append(f'<section id="{anchor}"><h2>{label}</h2>{details}</section>')
            row += "</td>"
        rows.append(f"{row}</tr>")
    body = _BODY.format(
        server=escape(timeline.server),
        columns="".join(map(_render_heading, timeline.columns)),
        rows="\n".join(rows),
        panels="\n".join(panels),
    )
    return render_page(title=f"History of {timeline.server}", body=body, style=_STYLE, script=_SCRIPT)


def _render_mark(cell: TimelineCell, anchor: str, label: str) -> str:
    if cell.event in _SIGNS:
        sign = _SIGNS[cell.event]
    elif cell.findings or cell.conversions:
        sign = str(len(cell.findings or cell.conversions))
    else:
        sign = _SIGNS["added"]
    return f'<a class="mark {cell.level}" href="#{anchor}" title="{label}" aria-label="{label}">{sign}</a>'


def _render_heading(column: TimelineColumn) -> str:
    if column.hotfix:
        kind = f"hotfix of {column.predecessor}"
    elif column.predecessor:
        kind = column.bump
    else:
        kind = "first"
    details = "".join(f"<small>{escape(part)}</small>" for part in (kind, f"{column.tools} tools"))
    return f'<th scope="col" title="{column.date or ""}">{escape(column.version)}{details}</th>'


def _render_panel(cell: TimelineCell, row_numbers: dict[str, int], column: int) -> Iterator[str]:
    def link(name: str) -> str:
        return (
            f'<a href="#c{row_numbers[name]}-{column}">{escape(name)}</a>'
            if name in row_numbers
            else escape(name)
        )

    if cell.origins:
        yield f"<p>Takes over from {', '.join(map(link, cell.origins))}.</p>"
    if cell.successors:
        verb = "Split into" if cell.is_split else "Continues as"
        yield f"<p>{verb} {', '.join(map(link, cell.successors))}.</p>"
    yield from (f"<p>{show_text(line)}</p>" for line in (*cell.conversions, *cell.old_calls))
    yield f"<ul>{''.join(map(_render_finding, cell.findings))}</ul>"


def _render_finding(finding: Finding) -> str:
    entry = ReportEntry([finding])
    return f"<li>{render_change(entry)}{render_edit(entry)}{render_proof(entry)}</li>"
