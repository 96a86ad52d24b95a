"""The report for a terminal."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from mcpver.render.escaping import printable
from mcpver.render.outline import PLAIN_MARKS, ReportEntry, mark_up_edits
from mcpver.render.report import EXPLAIN, Report
from mcpver.support.phrasing import join_names

_STYLES = {
    "breaking": "1;31",
    "review": "1;33",
    "compatible": "1;32",
    "name": "1",
    "quiet": "2",
    "removed": "31",
    "added": "32",
}
_BREAKS_AFTER_SPACE = re.compile(r"(?<= )")

_UNLIMITED = 10**9
_NAMES_SHOWN = 8
_EDIT_WIDTH = 200

Span = tuple[str, str]


class TextLayout(Struct, frozen=True):
    width: int = 110
    colour: bool = False
    verbose: bool = False


def render_text(report: Report, layout: TextLayout) -> str:
    lines = [
        *_wrap([("quiet", " → ".join(report.sources))], 0, layout),
        *_wrap([(report.tone, report.headline)], 0, layout),
    ]
    for section in report.sections:
        lines += ["", *_wrap([(section.tone, section.title)], 0, layout)]
        found = section.entries
        minor = [
            e
            for e in found
            if (e.first.level, e.first.bump) == ("compatible", "patch") and not layout.verbose
        ]
        folded = minor if len(minor) > 3 else []
        for entry in found[: len(found) - len(folded)]:
            lines += _entry(entry, layout)
        if folded:
            counts = Counter(entry.first.rule for entry in folded)
            summary = ", ".join(f"{count} {rule}" for rule, count in counts.items())
            lines += _wrap([("quiet", f"Patch level: {summary} (--verbose lists them)")], 2, layout)
    lines += [""] * bool(report.patch)
    for line in report.patch:
        style = {"+": "added", "-": "removed"}.get(line[0], "quiet")
        lines += _wrap([(style, line)], 0, replace(layout, width=_UNLIMITED))
    footer = [*report.footer, *[EXPLAIN] * (report.tone != "compatible")]
    if footer:
        lines.append("")
    for text in footer:
        # A command is left on one line, so that it can be copied.
        lines += _wrap(
            [("quiet", text)], 0, replace(layout, width=_UNLIMITED) if ": mcpver " in text else layout
        )
    return "\n".join(lines) + "\n"


def _entry(entry: ReportEntry, layout: TextLayout) -> Iterator[str]:
    first, subjects, change = entry.first, entry.subjects, entry.change
    if len(subjects) == 1:
        spans = [("name", f"{subjects[0]}{'' if entry.place else ':'} "), ("", f"{change} ")]
    else:
        # Whoever has a script or a rule for a tool must be able to find its name among the breaks.
        most = (
            _UNLIMITED
            if layout.verbose or (first.level == "breaking" and first.kind in ("tool", "prompt"))
            else _NAMES_SHOWN
            if first.bump != "patch"
            else 2
        )
        spans = [
            ("", f"{change}, in " if entry.place else f"{change}: "),
            ("name", f"{join_names(subjects, most)} "),
        ]
    if first.level != "compatible" or first.bump == "none" or layout.verbose:
        spans.append(("quiet", f"[{first.rule}] "))
    edits = list(
        mark_up_edits(first.word_diff, PLAIN_MARKS, str, _UNLIMITED if layout.verbose else _EDIT_WIDTH)
    )
    if edits and first.bump == "major":
        yield from _wrap(spans, 2, layout)
        yield from _wrap(edits, 6, layout)
    else:
        yield from _wrap(spans + edits, 2, layout)
    # These are left on one line, so that they can be copied.
    unwrapped = replace(layout, width=_UNLIMITED)
    if (proof := entry.proof) and ((first.level == "breaking" and first.blocks) or layout.verbose):
        yield from _wrap([("quiet", f"{proof[0]}: "), ("", proof[1])], 6, unwrapped)
    for label, text in entry.evidence:
        yield from _wrap([("quiet", f"{label}: "), ("", text)], 6, layout)
    if entry.remedy:
        yield from _wrap([("quiet", "to resolve: "), ("", entry.remedy)], 6, unwrapped)


def _wrap(spans: list[Span], indent: int, layout: TextLayout) -> Iterator[str]:
    """Escapes, wraps and colours. Every line of the report passes through here."""
    rows: list[list[Span]] = [[]]
    column = indent
    for style, text in spans:
        for word in filter(None, _BREAKS_AFTER_SPACE.split(text)):
            word = printable(word) if not word.isprintable() or "::" in word or "##" in word else word
            if (
                column + len(word.rstrip()) > layout.width
                and rows[-1]
                and rows[-1][-1][1].endswith(" ")
                and word != " "
            ):
                rows.append([])
                column = min(indent + 2, 6)
            if rows[-1] and rows[-1][-1][0] == style:
                rows[-1][-1] = (style, rows[-1][-1][1] + word)
            else:
                rows[-1].append((style, word))
            column += len(word)
    for number, row in enumerate(filter(None, rows)):
        row[-1] = (row[-1][0], row[-1][1].rstrip())
        painted = (
            f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if layout.colour and style in _STYLES else text
            for style, text in row
        )
        yield " " * (min(indent + 2, 6) if number else indent) + "".join(painted).rstrip()
