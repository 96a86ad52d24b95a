"""The report for a pull request or a job summary."""

from collections.abc import Iterator

from mcpver.render.coverage import COVERAGE_TITLE
from mcpver.render.escaping import markdown_code, markdown_text, printable
from mcpver.render.outline import HTML_MARKS, ReportEntry, mark_up_edits
from mcpver.render.report import Report, split_footer_line

_EDIT_WIDTH = 2_000


def render_markdown(report: Report) -> str:
    """Write a report as Markdown."""
    lines = [f"## {markdown_text(report.headline)}", "", " → ".join(map(markdown_code, report.sources))]
    if report.summary:
        lines += ["", *(f"- {markdown_text(line)}" for line in report.summary)]
    for section in report.sections:
        lines += ["", f"### {markdown_text(section.title)}", ""]
        for entry in section.entries:
            lines += _render_entry(entry)
    if report.coverage:
        lines += ["", f"### {COVERAGE_TITLE}", "", *_render_coverage(report)]
    if report.patch:
        lines += ["", "### Patch", ""]
        # Indented, so that no line of it can end the block.
        lines += [f"    {printable(line)}" for line in report.patch]
    for line in report.footer:
        words, command = split_footer_line(line)
        ending = f": {markdown_code(command)}" if command else ""
        lines += ["", markdown_text(words) + ending]
    return "\n".join(lines) + "\n"


def _render_coverage(report: Report) -> Iterator[str]:
    for line in report.coverage:
        yield f"- {markdown_code(line.names)}: {line.summary}"
        for gap in line.gaps:
            example = f". For example: {markdown_code(gap.witness)}" if gap.witness else ""
            yield f"  - {gap.label.capitalize()}: {markdown_text(gap.reason)}{example}"


def _render_entry(entry: ReportEntry) -> Iterator[str]:
    first = entry.first
    subjects = ", ".join(map(markdown_code, entry.subjects))
    place = f"{markdown_code(entry.place)}: " if entry.place else ""
    bump = f", {first.bump}" if first.bump != "none" else ""
    yield f"- {subjects}: {place}{markdown_text(entry.detail)} (`{first.rule}`{bump})"
    if proof := entry.proof:
        yield f"  - {proof.label.capitalize()}: {markdown_code(proof.text)}"
    if first.word_diff:
        edits = mark_up_edits(first.word_diff, HTML_MARKS, markdown_text, _EDIT_WIDTH, cuts_new=False)
        yield f"  - Text: {''.join(text for _, text in edits)}"
    for label, text in entry.evidence:
        yield f"  - {label.capitalize()}: {markdown_text(text)}"
    for new_place, text in entry.new_text:
        yield f"  - New {markdown_code(new_place)}: {markdown_text(text)}"
    for label, text in entry.resolutions:
        yield f"  - {label.capitalize()}: {markdown_code(text)}"
