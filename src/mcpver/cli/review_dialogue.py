"""Takes a person on a terminal through a list of changes, one question at a time.

Ctrl-C at a question counts as the end of the input, so that the command can still keep what was decided.
"""

import sys
from collections.abc import Sequence
from typing import TypeVar

from mcpver.cli.output import emit, hiding_progress, say
from mcpver.cli.report_output import choose_text_layout
from mcpver.render.escaping import printable
from mcpver.render.report import ReportSection
from mcpver.render.text import render_section

_Answer = TypeVar("_Answer", bound=str)

# The answer that splits a group of changes, to decide each by itself.
ONE_BY_ONE = "one by one"


def has_terminal() -> bool:
    """Tells whether a person can both read a question and answer it."""
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def show_section(section: ReportSection) -> None:
    """Shows the changes that the next question is about."""
    emit("\n".join(["", *render_section(section, choose_text_layout(verbose=False)), ""]))


def choose_action(actions: Sequence[str], *, done: int, size: int, total: int) -> str:
    """Asks what to do with the next `size` changes. Gives one of `actions`, `ONE_BY_ONE`, "skip" or "quit"."""
    if size == 1:
        return choose(f"({done + 1} of {total})", (*actions, "skip", "quit")) or "quit"
    return (
        choose(f"({done + 1} to {done + size} of {total})", (*actions, ONE_BY_ONE, "skip", "quit")) or "quit"
    )


def confirm(question: str) -> bool:
    """Asks for a yes or a no. The end of the input is a no."""
    return choose(question, ("yes", "no")) == "yes"


def choose(question: str, answers: Sequence[_Answer]) -> _Answer | None:
    """Asks until one of the answers, or its first letters, is given. Gives None at the end of the input.

    There is no default, so that a stray Enter decides nothing.
    """
    keys = {answer: _find_key(answer, answers) for answer in answers}
    labels = ", ".join(f"[{key}]{answer.removeprefix(key)}" for answer, key in keys.items())
    while (line := _read_line(f"{question} {labels}? ")) is not None:
        for answer, key in keys.items():
            if line.lower().startswith(key) and answer.startswith(line.lower()):
                return answer
    return None


def ask(question: str, default: str = "") -> str | None:
    """Asks for a line of text, for which Enter gives the default. Gives None at the end of the input."""
    line = _read_line(f"{question} [{default}]: " if default else f"{question}: ")
    return None if line is None else line or default


def _find_key(answer: str, answers: Sequence[str]) -> str:
    """Gives the shortest start of an answer that no other answer has."""
    others = [other for other in answers if other != answer]
    for length in range(1, len(answer)):
        if not any(other.startswith(answer[:length]) for other in others):
            return answer[:length]
    return answer


def _read_line(prompt: str) -> str | None:
    try:
        with hiding_progress():
            emit(printable(prompt))
            line = sys.stdin.readline()
    except KeyboardInterrupt:
        line = ""
    # Text that the end of the input cut short was never entered.
    if not line.endswith("\n"):
        say("")
        return None
    return line.strip()
