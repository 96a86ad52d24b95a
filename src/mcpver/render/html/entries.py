"""The parts of a finding, as every page shows them."""

from mcpver.render.html.frame import show_text
from mcpver.render.html.texts import pair_sentences
from mcpver.render.outline import ReportEntry


def render_change(entry: ReportEntry, badges: str = "") -> str:
    """Says how serious a change is, and what happened. `badges` is markup that follows the level."""
    first = entry.first
    if first.signed_off:
        badges += f'<b class="badge compatible">signed off by {first.signed_off}</b> '
    place = f"<code>{show_text(entry.place)}</code>: " if entry.place else ""
    bump = "" if first.bump == "none" else f", {first.bump}"
    return (
        f'<p><b class="badge {first.level}">{first.level}</b> {badges}'
        f"{place}{show_text(entry.detail)} <small>{first.rule}{bump}</small></p>"
    )


def render_note(label: str, markup: str) -> str:
    """Writes a labelled line under a change."""
    return f'<p class="note"><small>{show_text(label)}:</small> {markup}</p>'


def render_proof(entry: ReportEntry) -> str:
    """Writes the witness of a change, or nothing if it has none."""
    proof = entry.proof
    return render_note(proof.label, f"<code>{show_text(proof.text)}</code>") if proof else ""


def render_command(text: str) -> str:
    """Writes a remedy. One click selects all of the command that it ends in."""
    start = text.find("mcpver ")
    if start < 0 or (start and not text[:start].endswith(": ")):
        return show_text(text)
    return f'{show_text(text[:start])}<code class="command">{show_text(text[start:])}</code>'


def render_edit(entry: ReportEntry) -> str:
    """Writes the edited sentences of a change, old above new, or nothing if it edits no text."""
    edit = entry.text_edit
    if edit is None:
        return ""
    return "".join(
        f'<div class="note edited"><div class="old">{old}</div><div class="new">{new}</div></div>'
        for old, new, is_edited in pair_sentences(edit.old, edit.new)
        if is_edited
    )
