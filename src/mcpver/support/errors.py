"""The one exception that mcpver raises on purpose."""

from collections.abc import Iterable


class McpverError(Exception):
    """Could not check. `message` is one line with the cause and the remedy.

    `log` is the end of what the program at fault wrote to stderr.
    """

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.log = log

    def __str__(self) -> str:
        return f"{self.message}\n{self.log}" if self.log else self.message


def closest_word(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word[:200], sorted(known), 1)), None)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A clause to end a message with, or nothing."""
    return f"; did you mean {close}?" if (close := closest_word(word, known)) else ""
