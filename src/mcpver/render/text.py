"""The report for a terminal."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mcpver.render.coverage import COVERAGE_TITLE
from mcpver.render.edit_lines import EditLine, list_entry_lines
from mcpver.render.escaping import printable, spell_out_blanks
from mcpver.render.outline import ReportEntry
from mcpver.render.report import EXPLAIN_HINT, Report, ReportSection, split_footer_line
from mcpver.support.phrasing import join_names

_STYLES = {
    "breaking": "1;31",
    "review": "1;33",
    "compatible": "1;32",
    "name": "1",
    "quiet": "2",
    "removed": "31",
    "added": "32",
    "removed words": "1;7;31",
    "added words": "1;7;32",
}
_BREAKS_AFTER_SPACE = re.compile(r"(?<= )")

_UNLIMITED = 10**9
_NAMES_SHOWN = 8
_NAMES_SHOWN_FOR_PATCH = 2
# More patch-level entries than this are summarised in one line.
_MAX_PATCH_ENTRIES = 3
_ENTRY_INDENT = 2
_DETAIL_INDENT = 6
_NEW_TEXT_MARK = "+ "


class _Span(NamedTuple):
    # A key of `_STYLES`. Any other style is plain.
    style: str
    text: str


class TextLayout(Struct, frozen=True):
    """How a report is shown in a terminal."""

    width: int = 110
    colour: bool = False
    verbose: bool = False


def render_text(report: Report, layout: TextLayout) -> str:
    """Write a report as text."""
    lines = [
        *_wrap([_Span("quiet", " → ".join(report.sources))], 0, layout),
        *_wrap([_Span(report.tone, report.headline)], 0, layout),
    ]
    for line in report.summary:
        lines += _wrap([_Span("plain", line)], _ENTRY_INDENT, layout)
    for section in report.sections:
        lines += ["", *render_section(section, layout)]
    if report.coverage:
        lines += ["", *_render_coverage(report, layout)]
    if report.patch:
        lines.append("")
    for line in report.patch:
        style = {"+": "added", "-": "removed"}.get(line[0], "quiet")
        lines += _wrap([_Span(style, line)], 0, _without_wrapping(layout))
    lines += _render_footer(report, layout)
    return "\n".join(lines) + "\n"


def _without_wrapping(layout: TextLayout) -> TextLayout:
    """Give the layout for a line that people copy, such as a command."""
    return replace(layout, width=_UNLIMITED)


def _render_footer(report: Report, layout: TextLayout) -> Iterator[str]:
    footer = list(report.footer)
    if report.tone != "compatible":
        footer.append(EXPLAIN_HINT)
    if footer:
        yield ""
    for line in footer:
        _, command = split_footer_line(line)
        yield from _wrap([_Span("quiet", line)], 0, _without_wrapping(layout) if command else layout)


def _render_coverage(report: Report, layout: TextLayout) -> Iterator[str]:
    yield from _wrap([_Span("name", COVERAGE_TITLE)], 0, layout)
    for line in report.coverage:
        yield from _wrap(
            [_Span("name", f"{line.names}: "), _Span("plain", line.summary)], _ENTRY_INDENT, layout
        )
        for gap in line.gaps:
            yield from _render_detail(gap.label, gap.reason, layout)
            if gap.witness:
                yield from _render_detail("for example", gap.witness, _without_wrapping(layout))


def render_section(section: ReportSection, layout: TextLayout) -> Iterator[str]:
    """Write the lines of one section."""
    yield from _wrap([_Span(section.tone, section.title)], 0, layout)
    minor = [entry for entry in section.entries if _may_be_summarised(entry)]
    summarised = minor if len(minor) > _MAX_PATCH_ENTRIES and not layout.verbose else []
    left_out = set(map(id, summarised))
    for entry in section.entries:
        if id(entry) not in left_out:
            yield from _render_entry(entry, layout, names_subject=not section.names_subject)
    if summarised:
        counts = Counter(entry.first.rule for entry in summarised)
        summary = ", ".join(f"{count} {rule}" for rule, count in counts.items())
        line = f"Patch level: {summary} (--verbose lists them)"
        yield from _wrap([_Span("quiet", line)], _ENTRY_INDENT, layout)


def _may_be_summarised(entry: ReportEntry) -> bool:
    """Tell whether an entry is minor, and hides nothing that a model will read."""
    added = "".join(text for operation, text in entry.first.word_diff if operation == "added")
    has_invisible_text = not added.isprintable() or spell_out_blanks(added) != added
    is_minor = (entry.first.level, entry.first.bump) == ("compatible", "patch")
    shows_new_text = bool(entry.new_text or (entry.shows_whole_text and entry.text_edit))
    return is_minor and not (shows_new_text or has_invisible_text)


def _render_entry(entry: ReportEntry, layout: TextLayout, *, names_subject: bool) -> Iterator[str]:
    first = entry.first
    yield from _wrap(_build_heading(entry, layout, names_subject=names_subject), _ENTRY_INDENT, layout)
    for line in list_entry_lines(entry, verbose=layout.verbose):
        yield from _render_edit_line(line, layout)
    shows_proof = layout.verbose or (first.level == "breaking" and first.blocks)
    if shows_proof and (proof := entry.proof):
        yield from _render_detail(proof.label, proof.text, _without_wrapping(layout))
    for label, text in entry.evidence:
        yield from _render_detail(label, text, layout)
    for place, text in entry.new_text:
        yield from _render_new_text(place, text, layout)
    for label, text in entry.resolutions:
        yield from _render_detail(label, text, _without_wrapping(layout))


def _render_edit_line(line: EditLine, layout: TextLayout) -> Iterator[str]:
    """Put the line's mark before every row, so that no text can pass for a line of the report."""
    style = "quiet" if line.kind == "same" else line.kind
    spans = [_Span(f"{style} words" if run.is_changed else style, run.text) for run in line.runs]
    inner = replace(layout, width=layout.width - _DETAIL_INDENT - len(line.mark))
    mark = _paint_row([_Span(style, line.mark)], _DETAIL_INDENT, layout)
    for row in _wrap(spans, 0, inner):
        yield f"{mark} {row}"


def _render_new_text(place: str, text: str, layout: TextLayout) -> Iterator[str]:
    """Put a mark before every row, so that no text can pass for a line of the report."""
    inner = replace(layout, width=layout.width - _DETAIL_INDENT - len(_NEW_TEXT_MARK))
    first, *others = text.split("\n")
    rows = list(_wrap([_Span("quiet", f"{place}: "), _Span("plain", first)], 0, inner))
    for line in others:
        rows += list(_wrap([_Span("plain", line)], _ENTRY_INDENT, inner)) or [""]
    for row in rows:
        yield (" " * _DETAIL_INDENT + _NEW_TEXT_MARK + row).rstrip()


def _render_detail(label: str, text: str, layout: TextLayout) -> Iterator[str]:
    return _wrap([_Span("quiet", f"{label}: "), _Span("plain", text)], _DETAIL_INDENT, layout)


def _build_heading(entry: ReportEntry, layout: TextLayout, *, names_subject: bool) -> list[_Span]:
    """Say what changed and where. One name goes before the change, and several go after it."""
    first, subjects = entry.first, entry.subjects
    if not names_subject:
        places = "" if entry.place else ", ".join(filter(None, (finding.place for finding in entry.findings)))
        spans = [_Span("plain", f"{places}: {entry.detail} " if places else f"{entry.change} ")]
    elif len(subjects) == 1:
        separator = " " if entry.place else ": "
        spans = [_Span("name", subjects[0] + separator), _Span("plain", f"{entry.change} ")]
    else:
        separator = ", in " if entry.place else ": "
        names = join_names(subjects, _count_names_to_show(entry, layout))
        spans = [_Span("plain", entry.change + separator), _Span("name", f"{names} ")]
    if first.level != "compatible" or first.bump == "none" or layout.verbose:
        spans.append(_Span("quiet", f"[{first.rule}] "))
    return spans


def _count_names_to_show(entry: ReportEntry, layout: TextLayout) -> int:
    first = entry.first
    # Whoever has a script or a rule for a tool must be able to find its name among the breaks.
    if (
        layout.verbose
        or entry.shows_every_name
        or (first.level == "breaking" and first.kind in ("tool", "prompt"))
    ):
        return _UNLIMITED
    return _NAMES_SHOWN_FOR_PATCH if first.bump == "patch" else _NAMES_SHOWN


def _wrap(spans: list[_Span], indent: int, layout: TextLayout) -> Iterator[str]:
    """Escape, wrap and colour one paragraph. Every line of the report passes through here."""
    hanging_indent = min(indent + 2, _DETAIL_INDENT)
    row: list[_Span] = []
    column = indent
    for style, text in spans:
        for word in _split_escaped_words(text):
            can_break = bool(row) and row[-1].text.endswith(" ") and word != " "
            if can_break and column + len(word.rstrip()) > layout.width:
                yield _paint_row(row, indent, layout)
                row = []
                column = indent = hanging_indent
            if row and row[-1].style == style:
                row[-1] = _Span(style, row[-1].text + word)
            else:
                row.append(_Span(style, word))
            column += len(word)
    if row:
        yield _paint_row(row, indent, layout)


def _split_escaped_words(text: str) -> list[str]:
    """Split a text after each space. Any word may come to start a line, so each is escaped by itself."""
    words = [word for word in _BREAKS_AFTER_SPACE.split(text) if word]
    # Most texts have nothing to escape, and a large report has many words.
    if text.isprintable() and "::" not in text and "##" not in text:
        return words
    return [printable(word) for word in words]


def _paint_row(row: list[_Span], indent: int, layout: TextLayout) -> str:
    *spans, last = row
    line = ""
    for style, text in (*spans, _Span(last.style, last.text.rstrip())):
        line += f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if layout.colour and style in _STYLES else text
    return " " * indent + line.rstrip()
