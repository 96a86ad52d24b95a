"""Marks up the comparison of two texts, sentence by sentence."""

from collections.abc import Iterator
from typing import NamedTuple

from mcpver.render.html.frame import show_text
from mcpver.render.sentence_comparison import TextRun, compare_sentences


class MarkedSentence(NamedTuple):
    """One sentence in both versions, as markup. A side that does not have it is empty."""

    old: str
    new: str
    is_edited: bool


def pair_sentences(old: str, new: str) -> Iterator[MarkedSentence]:
    """Gives every sentence of two texts, with its changed words marked."""
    for pair in compare_sentences(old, new):
        yield MarkedSentence(_mark_runs(pair.old, "del"), _mark_runs(pair.new, "ins"), not pair.is_unchanged)


def _mark_runs(runs: tuple[TextRun, ...], tag: str) -> str:
    return "".join(
        f"<{tag}>{show_text(run.text)}</{tag}>" if run.is_changed else show_text(run.text) for run in runs
    )
