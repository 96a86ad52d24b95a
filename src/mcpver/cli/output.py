"""Reports go to stdout; everything else goes to stderr."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stderr, suppress

from mcpver.render.escaping import printable
from mcpver.support.errors import McpverError

EXIT_COULD_NOT_CHECK = 2


@contextmanager
def showing_progress() -> Iterator[None]:
    """Shows what the block is waiting for, if stderr is a terminal and the wait is long."""
    if not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        yield
        return
    from mcpver.cli.progress_line import ProgressLine

    line = ProgressLine(sys.stderr)
    try:
        with redirect_stderr(line):
            yield
    finally:
        line.end()


def hiding_progress() -> AbstractContextManager[None]:
    """Keeps the progress off the terminal while the block writes to stdout, or waits for an answer."""
    hidden: AbstractContextManager[None] = getattr(sys.stderr, "hidden", nullcontext)()
    return hidden


def emit(report: str) -> None:
    """Writes text to stdout exactly as it is."""
    if not sys.stdout:
        raise McpverError("cannot write to stdout: it is closed")
    # A reader that has seen enough, such as `head`, does not change the verdict.
    try:
        with (
            hiding_progress(),
            suppress(BrokenPipeError),
            open(sys.stdout.fileno(), "wb", closefd=False) as stream,
        ):
            # UTF-8 whatever the locale, so that a redirected report is the same on every machine.
            stream.write(report.encode())
    except OSError as error:
        raise McpverError(f"cannot write to stdout: {error.strerror}") from None


def say(*lines: str) -> None:
    """Writes lines to stdout, with any control characters made visible."""
    emit("".join(f"{printable(line)}\n" for line in lines))


def tell(text: str) -> None:
    """Writes one line to stderr."""
    # Losing a diagnostic must not change the exit code.
    if sys.stderr:
        with suppress(OSError):
            print(printable(text), file=sys.stderr, flush=True)


def warn(warnings: Iterable[str]) -> None:
    """Writes each distinct warning to stderr."""
    for warning in dict.fromkeys(warnings):
        tell(f"warning: {warning}")


def tell_on_terminal(text: str) -> None:
    """Writes one line to stderr, but only if that is a terminal."""
    if sys.stderr and sys.stderr.isatty():
        tell(text)


def can_ask() -> bool:
    """Tells whether a person can answer a question on stdin."""
    return sys.stdin is not None and sys.stdin.isatty()


def ask_on_stderr(question: str) -> str:
    """Asks a question without touching stdout, which may hold a report. The end of the input gives no text."""
    with hiding_progress():
        tell(question)
        return sys.stdin.readline().strip()


def complain(error: McpverError) -> None:
    """Writes an error to stderr, with the server's log if it has one."""
    tell(f"error: {error.message}")
    _tell_log(error)


def warn_with_log(error: McpverError) -> None:
    """Writes an error that does not end the command to stderr, with the server's log if it has one."""
    warn([error.message])
    _tell_log(error)


def _tell_log(error: McpverError) -> None:
    for line in error.log.splitlines():
        tell(f"  | {line.expandtabs(4)}")
