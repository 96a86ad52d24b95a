"""Chooses the lines that show an edited text: each changed sentence, with the old above the new."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from mcpver.findings.finding import TextEdit
from mcpver.render.escaping import printable, spell_out_blanks
from mcpver.render.outline import ReportEntry
from mcpver.render.sentence_comparison import SentencePair, TextRun, compare_sentences
from mcpver.support.phrasing import plural, shorten

# How much of an edit is shown. Every added word is in all three.
# - "brief" cuts a long passage that was removed.
# - "changes" has every changed word.
# - "whole" has all of the new text as well.
EditExtent: TypeAlias = Literal["brief", "changes", "whole"]
LineKind: TypeAlias = Literal["same", "removed", "added"]

# An unchanged line has a mark too, or an item of a list would look like a removed line.
_MARKS: dict[LineKind, str] = {"same": "= ", "removed": "- ", "added": "+ "}
_WORD_WITH_SPACES = re.compile(r" ?[^ ]+ ?")
_CONTEXT_WORDS = 5
_CONTEXT_WIDTH = 80
_SHORT_SENTENCE = 100
_BRIEF_REMOVED_SENTENCES = 6
_BRIEF_REMOVED_WIDTH = 300


class EditLine(NamedTuple):
    """One sentence of the old text, the new text or both. Its runs are not yet escaped for any format."""

    kind: LineKind
    runs: tuple[TextRun, ...]

    @property
    def mark(self) -> str:
        """What stands before each row of the line."""
        return _MARKS[self.kind]

    @property
    def text(self) -> str:
        """The line without its mark."""
        return "".join(run.text for run in self.runs)


def list_entry_lines(entry: ReportEntry, *, verbose: bool = False) -> list[EditLine]:
    """List the lines that show an entry's edit, if it has one. Whoever has to sign it off sees every change."""
    edit = entry.text_edit
    if edit is None:
        return []
    if entry.shows_whole_text:
        return list_edit_lines(edit, "whole")
    return list_edit_lines(edit, "changes" if verbose or entry.first.blocks else "brief")


def format_edit_lines(lines: Iterable[EditLine]) -> list[str]:
    """Write lines as printable text, each with its mark in front."""
    return [line.mark + printable(line.text) for line in lines]


def list_edit_lines(edit: TextEdit, extent: EditExtent) -> list[EditLine]:
    """List the lines that show an edit. Only the changed words of an edited sentence are marked as changed."""
    pairs = compare_sentences(edit.old, edit.new)
    passages = [(kind, list(passage)) for kind, passage in groupby(pairs, _classify_pair)]
    lines: list[EditLine] = []
    for index, (kind, passage) in enumerate(passages):
        if kind == "edited":
            lines += [line for pair in passage for line in _show_edited(pair, extent)]
        elif kind == "removed":
            lines += _show_removed([pair.old[0].text for pair in passage], extent)
        elif kind == "added" or extent == "whole":
            lines += [_build_line(kind, _join_new(pair)) for pair in passage]
        elif index + 1 < len(passages) and (index > 0 or passages[1][0] != "edited"):
            lines.append(_show_context(passage))
    return lines


def _classify_pair(pair: SentencePair) -> LineKind | Literal["edited"]:
    if pair.is_unchanged:
        return "same"
    if pair.old and pair.new:
        return "edited"
    return "removed" if pair.old else "added"


def _join_new(pair: SentencePair) -> str:
    return "".join(run.text for run in pair.new)


def _build_line(kind: LineKind, text: str) -> EditLine:
    return _join_runs(kind, [TextRun(text, is_changed=False)])


def _join_runs(kind: LineKind, runs: Iterable[TextRun]) -> EditLine:
    first, *others = (TextRun(spell_out_blanks(run.text), run.is_changed) for run in runs if run.text)
    # The dash of a list would read as a second mark.
    if first.text.startswith("- "):
        first = first._replace(text=f"•{first.text[1:]}")
    return EditLine(kind, (first, *others))


def _show_context(unchanged: Sequence[SentencePair]) -> EditLine:
    """Stand for unchanged sentences by the last of them, which says where the next change is."""
    last = shorten(_join_new(unchanged[-1]), _CONTEXT_WIDTH)
    return _build_line("same", f"… {last}" if len(unchanged) > 1 else last)


def _show_removed(sentences: list[str], extent: EditExtent) -> list[EditLine]:
    if extent == "brief":
        excess = len(sentences) - _BRIEF_REMOVED_SENTENCES
        if excess > 1:
            sentences = [*sentences[:_BRIEF_REMOVED_SENTENCES], f"… and {plural(excess, 'more sentence')}"]
        sentences = [shorten(sentence, _BRIEF_REMOVED_WIDTH) for sentence in sentences]
    return [_build_line("removed", sentence) for sentence in sentences]


def _show_edited(pair: SentencePair, extent: EditExtent) -> Iterator[EditLine]:
    sides: dict[LineKind, tuple[TextRun, ...]] = {"removed": pair.old, "added": pair.new}
    is_trimmed = extent != "whole" and len(_join_new(pair)) > _SHORT_SENTENCE
    for kind, runs in sides.items():
        yield _join_runs(kind, _trim_runs(runs) if is_trimmed else runs)


def _trim_runs(runs: Sequence[TextRun]) -> Iterator[TextRun]:
    """Keep only the unchanged words near an edit, so that it can be found without colour."""
    for index, run in enumerate(runs):
        words = _WORD_WITH_SPACES.findall(run.text)
        head = words[:_CONTEXT_WORDS] if index > 0 else []
        tail = words[-_CONTEXT_WORDS:] if index + 1 < len(runs) else []
        if run.is_changed or len(words) <= len(head) + len(tail) + _CONTEXT_WORDS:
            yield run
        else:
            yield TextRun("".join([*head, "… " if tail else "…", *tail]), is_changed=False)
