"""Shows on a terminal what a command is waiting for, in one line that is erased before anything else is written."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO
from unicodedata import east_asian_width

from mcpver.render.escaping import printable
from mcpver.support.progress import describe_progress

# Most commands end sooner, and show nothing.
_DELAY_SECONDS = 0.7
_REDRAW_SECONDS = 0.1
_DEFAULT_COLUMNS = 80


class ProgressLine:
    """Stands in for stderr, so that it also gives way to what a library writes there, such as a link to sign in."""

    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal
        self._lock = threading.RLock()
        self._has_ended = threading.Event()
        self._quiet_since = time.monotonic()
        # The columns that the line takes on the screen now.
        self._width = 0
        self._is_after_partial_line = False
        threading.Thread(target=self._keep_drawing, daemon=True).start()

    def __getattr__(self, name: str) -> Any:
        """Gives everything else that a stream has."""
        return getattr(self._terminal, name)

    def write(self, text: str) -> int:
        """Writes other text to the terminal."""
        with self.hidden():
            if text:
                self._is_after_partial_line = not text.endswith("\n")
            return self._terminal.write(text)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Erases the line, and keeps it away until a while after the block."""
        with self._lock:
            self._draw("")
            try:
                yield
            finally:
                self._quiet_since = time.monotonic()

    def end(self) -> None:
        """Erases the line for good."""
        with self.hidden():
            self._has_ended.set()

    def _keep_drawing(self) -> None:
        while not self._has_ended.wait(_REDRAW_SECONDS):
            with self._lock:
                seconds = time.monotonic() - self._quiet_since
                is_free = not (self._is_after_partial_line or self._has_ended.is_set())
                if is_free and seconds >= _DELAY_SECONDS and self._is_in_foreground():
                    self._draw(f"{seconds:.0f} s  {describe_progress() or 'Working'}")

    def _draw(self, text: str) -> None:
        """Overwrites the line with spaces and carriage returns only, which every terminal understands."""
        if not text and not self._width:
            return
        # A terminal that has gone away must not change the exit code.
        with suppress(OSError, ValueError):
            columns = os.get_terminal_size(self._terminal.fileno()).columns or _DEFAULT_COLUMNS
            # The stream would spell out what its encoding lacks, which takes more columns.
            encoding = self._terminal.encoding
            text = printable(text).encode(encoding, "backslashreplace").decode(encoding)
            shown, width = _cut_to_width(text, columns - 1)
            padding = " " * (min(self._width, columns - 1) - width)
            self._width = width
            self._terminal.write(f"\r{shown}{padding}\r")
            self._terminal.flush()

    def _is_in_foreground(self) -> bool:
        """A job in the background would draw over what the user types."""
        if sys.platform == "win32":
            return True
        try:
            return os.tcgetpgrp(self._terminal.fileno()) == os.getpgrp()
        except OSError:
            # It is not this process's own terminal, so it has no jobs.
            return True


def _cut_to_width(text: str, columns: int) -> tuple[str, int]:
    """Gives the start of a text that fits, and its width. A line that wraps could not be erased."""
    width = 0
    for index, character in enumerate(text):
        needed = 2 if east_asian_width(character) in ("W", "F") else 1
        if width + needed > columns:
            return text[:index], width
        width += needed
    return text, width
