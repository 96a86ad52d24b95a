"""The report for a pull request or a job summary."""

from collections.abc import Iterator

from mcpver.model.finding import Comparison
from mcpver.report.escaping import markdown_code, markdown_text
from mcpver.report.outline import Entry, entries, headline, marked_up, size_line

_EDIT_WIDTH = 2_000
_MARKS = {"same": "{}", "removed": "<del>{}</del>", "added": "<ins>{}</ins>"}


def render_markdown(comparison: Comparison, old: str, new: str) -> str:
    by_level = entries(comparison.findings)
    lines = [f"## {headline(comparison, by_level)}", "", f"{markdown_code(old)} → {markdown_code(new)}"]
    for level, found in by_level.items():
        lines += ["", f"### {level.capitalize()}", ""]
        for entry in found:
            lines += _entry(entry)
    for text in (*comparison.notes, *[size_line(comparison.size)] * bool(by_level)):
        lines += ["", markdown_text(text)]
    return "\n".join(lines) + "\n"


def _entry(entry: Entry) -> Iterator[str]:
    first = entry.first
    subjects = ", ".join(map(markdown_code, entry.subjects))
    place = f"{markdown_code(entry.place)}: " if entry.place else ""
    yield f"- {subjects}: {place}{markdown_text(entry.detail)} (`{first.rule}`, {first.bump})"
    if proof := entry.proof:
        yield f"  - {proof[0].capitalize()}: {markdown_code(proof[1])}"
    if first.word_diff:
        edits = marked_up(first.word_diff, _MARKS, markdown_text, _EDIT_WIDTH)
        yield f"  - Text: {''.join(text for _, text in edits)}"
