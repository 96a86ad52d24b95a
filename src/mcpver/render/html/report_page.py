"""A report as one HTML page that needs nothing else. Without scripts it only loses its filter."""

from collections.abc import Iterator

from mcpver.findings.finding import LEVELS, Finding
from mcpver.render.coverage import COVERAGE_TITLE
from mcpver.render.html.cards import Card, SharedEntry, build_cards
from mcpver.render.html.entries import (
    render_change,
    render_command,
    render_edit,
    render_note,
    render_proof,
)
from mcpver.render.html.frame import escape, read_asset, render_page, show_text
from mcpver.render.html.side_by_side import render_definitions
from mcpver.render.outline import ReportEntry
from mcpver.render.report import Report, split_footer_line
from mcpver.support.phrasing import plural

# The index tells the levels apart by shape as well as by colour.
_SIGNS = {"breaking": "▲", "review": "■", "compatible": "●"}
_MIN_CARDS_FOR_INDEX = 4
_FILTER = """<form role="search" hidden>
<input type="search" name="words" placeholder="Filter by tool, parameter or rule" aria-label="Filter by text">
<label>Level <select name="level"><option value="">all</option>{levels}</select></label>{profiles}
<label><input type="checkbox" name="blocking"> Blocking only</label><output name="count"></output></form>"""


def render_html(report: Report) -> str:
    """Writes a report as a page."""
    body = "\n".join(_ReportPage(report).render_body())
    title = f"mcpver {report.command}: {report.headline}"
    return render_page(title=title, body=body, style=read_asset("report.css"), script=read_asset("report.js"))


class _ReportPage:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._cards, self._shared = build_cards(report)
        self._profiles = sorted({name for one in report.comparison.findings for name in one.profiles})

    def render_body(self) -> Iterator[str]:
        report = self._report
        yield f'<header><h1 class="{report.tone}">{show_text(report.headline)}</h1>'
        yield f"<p>{' → '.join(f'<code>{show_text(source)}</code>' for source in report.sources)}</p>"
        yield from (f"<div>{show_text(line)}</div>" for line in report.summary)
        yield "</header>"
        if self._cards:
            yield self._render_filter()
        yield '<div class="columns"><main>'
        if self._shared:
            yield from self._render_shared()
        for card in self._cards:
            yield from self._render_card(card)
        if report.coverage:
            yield from _render_coverage(report)
        if report.patch:
            lines = "<br>".join(map(show_text, report.patch))
            yield f'<section class="card"><h2>Patch</h2><pre>{lines}</pre></section>'
        yield "</main>"
        if len(self._cards) >= _MIN_CARDS_FOR_INDEX:
            yield f'<nav aria-label="Index">{"".join(map(_render_index_link, self._cards))}</nav>'
        yield "</div><footer>"
        for words, command in map(split_footer_line, report.footer):
            yield f"<p>{show_text(words)}{f': {render_command(command)}' if command else ''}</p>"
        yield "</footer>"

    def _render_filter(self) -> str:
        profiles = ""
        if self._profiles:
            options = "".join(
                f'<option value="{number}">{escape(name)}</option>'
                for number, name in enumerate(self._profiles)
            )
            profiles = f'<label>Profile <select name="profile"><option value="">all</option>{options}</select></label>'
        return _FILTER.format(levels="".join(f"<option>{one}</option>" for one in LEVELS), profiles=profiles)

    def _render_shared(self) -> Iterator[str]:
        title = f"{plural(len(self._shared), 'change')} shared by several definitions"
        yield f'<details class="card" id="shared" data-findings><summary>{title}</summary><ul>'
        yield from map(self._render_shared_entry, self._shared)
        yield "</ul></details>"

    def _render_shared_entry(self, shared: SharedEntry) -> str:
        links = ", ".join(f'<a href="#{card.anchor}">{show_text(card.title)}</a>' for card in shared.cards)
        notes = (
            render_edit(shared.entry)
            + render_note(f"in {len(shared.cards):,}", links)
            + _render_resolutions(shared.entry)
        )
        return self._render_item(
            shared.entry, render_change(shared.entry, self._render_badges(shared.entry)) + notes
        )

    def _render_card(self, card: Card) -> Iterator[str]:
        report = self._report
        pairs = report.definitions(card.first) if report.definitions else ()
        successors = ", ".join(dict.fromkeys(pair.successor for pair in pairs if pair.successor))
        title = f"{card.title} → {successors}" if successors else card.title
        yield f'<article class="card" id="{card.anchor}" data-findings><h2>{show_text(title)}</h2><ul>'
        for entry in card.entries:
            yield self._render_item(entry, "".join(self._render_entry(entry, has_definitions=bool(pairs))))
        yield "</ul>"
        # A reviewer must not have to open anything to see what a model will read.
        is_open = any(
            finding.blocks or finding.new_text or finding.word_diff or self._is_failing(finding)
            for entry in card.entries
            for finding in entry.findings
            if not finding.signed_off
        )
        yield from (render_definitions(pair, report.side_titles, is_open=is_open) for pair in pairs)
        yield "</article>"

    def _render_entry(self, entry: ReportEntry, *, has_definitions: bool) -> Iterator[str]:
        yield render_change(entry, self._render_badges(entry))
        if not entry.place and (places := [finding.place for finding in entry.findings if finding.place]):
            yield render_note("at", f"<code>{show_text(', '.join(places))}</code>")
        yield render_proof(entry)
        yield from (render_note(label, show_text(text)) for label, text in entry.evidence)
        if not has_definitions:
            yield render_edit(entry)
            yield from (render_note(f"new {place}", show_text(text)) for place, text in entry.new_text)
        yield _render_resolutions(entry)

    def _render_item(self, entry: ReportEntry, content: str) -> str:
        """Gives the list item the attributes that the filter reads."""
        attributes = f'data-level="{entry.first.level}"'
        if self._is_failing(entry.first):
            attributes += " data-blocks"
        if all(one.profiles for one in entry.findings):
            numbers = {self._profiles.index(name) for one in entry.findings for name in one.profiles}
            attributes += f' data-profiles="{" ".join(map(str, sorted(numbers)))}"'
        return f"<li {attributes}>{content}</li>"

    def _render_badges(self, entry: ReportEntry) -> str:
        return (
            '<b class="badge blocks">blocks</b> ' if entry.first.fingerprint in self._report.failing else ""
        )

    def _is_failing(self, finding: Finding) -> bool:
        """In `status`, the findings that explain a blocking change count with it."""
        return not self._report.failing.isdisjoint((finding.fingerprint, finding.facts.get("change")))


def _render_resolutions(entry: ReportEntry) -> str:
    return "".join(render_note(label, render_command(text)) for label, text in entry.resolutions)


def _render_index_link(card: Card) -> str:
    sign = f'<b class="{card.level}" aria-hidden="true">{_SIGNS[card.level]}</b>'
    return f'<a href="#{card.anchor}">{sign}{escape(card.title)}</a>'


def _render_coverage(report: Report) -> Iterator[str]:
    yield f'<section class="card"><h2>{COVERAGE_TITLE}</h2><ul>'
    for line in report.coverage:
        yield f"<li><p><code>{show_text(line.names)}</code>: {line.summary}</p>"
        for gap in line.gaps:
            yield render_note(gap.label, show_text(gap.reason))
            if gap.witness:
                yield render_note("for example", f"<code>{show_text(gap.witness)}</code>")
        yield "</li>"
    yield "</ul></section>"
