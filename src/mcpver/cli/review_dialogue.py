"""Takes a person on a terminal through a list of changes, one question at a time."""

import sys
from collections.abc import Sequence

from mcpver.cli.options.report import choose_text_layout
from mcpver.cli.output import emit, say
from mcpver.render.report import ReportSection
from mcpver.render.text import render_section


def has_terminal() -> bool:
    """Tells whether a person can both read a question and answer it."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def review_section(section: ReportSection, position: str, actions: Sequence[str]) -> str:
    """Shows a section, and gives the action that is chosen for it, or "skip" or "quit"."""
    emit("\n".join(["", *render_section(section, choose_text_layout(verbose=False)), ""]))
    return choose(position, (*actions, "skip", "quit")) or "quit"


def confirm(question: str) -> bool:
    """Asks for a yes or a no. The end of the input is a no."""
    return choose(question, ("yes", "no")) == "yes"


def choose(question: str, answers: Sequence[str]) -> str | None:
    """Asks until one of the answers, or its first letter, is given. Gives None at the end of the input.

    There is no default, so that a stray Enter decides nothing.
    """
    while True:
        emit(f"{question} {', '.join(f'[{answer[0]}]{answer[1:]}' for answer in answers)}? ")
        line = sys.stdin.readline()
        if not line:
            say("")
            return None
        for answer in answers:
            if line.strip().lower() in (answer, answer[0]):
                return answer
