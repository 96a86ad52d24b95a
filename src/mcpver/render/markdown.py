"""The report for a pull request or a job summary."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from mcpver.render.coverage import COVERAGE_TITLE
from mcpver.render.edit_lines import format_edit_lines, list_entry_lines
from mcpver.render.escaping import markdown_code, markdown_text, printable
from mcpver.render.outline import ReportEntry
from mcpver.render.report import Report, split_footer_line

# A block of code does not wrap, and a comment on a pull request has room for about this much.
_DIFF_WIDTH = 96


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


def render_diff_block(lines: Sequence[str]) -> list[str]:
    """Put the lines from `format_edit_lines` in a `diff` block, indented to stand in an item of a list.

    Every row starts with a mark, and the fence is longer than any run of backticks, so no text can end the block.
    """
    if not lines:
        return []
    rows = []
    for line in lines:
        mark, text = line[0], line[2:]
        wrapped = textwrap.wrap(
            text, _DIFF_WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
        rows += [f"{mark} {row}" for row in wrapped]
    longest = max(map(len, re.findall("`+", "\n".join(rows))), default=0)
    fence = "`" * max(3, longest + 1)
    return [f"  {row}" for row in (f"{fence}diff", *rows, fence)]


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
    yield from render_diff_block(format_edit_lines(list_entry_lines(entry)))
    if proof := entry.proof:
        yield f"  - {proof.label.capitalize()}: {markdown_code(proof.text)}"
    for label, text in entry.evidence:
        yield f"  - {label.capitalize()}: {markdown_text(text)}"
    for new_place, text in entry.new_text:
        yield f"  - New {markdown_code(new_place)}: {markdown_text(text)}"
    for label, text in entry.resolutions:
        yield f"  - {label.capitalize()}: {markdown_code(text)}"
