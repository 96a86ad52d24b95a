"""The one exception that mcpver raises on purpose."""

from collections.abc import Iterable


class McpverError(Exception):
    """mcpver could not do what was asked, and exits 2. `message` is one line with the cause and the remedy.

    `log` is the end of what the program at fault wrote to stderr.
    """

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.log = log

    def __str__(self) -> str:
        return f"{self.message}\n{self.log}" if self.log else self.message


def closest_word(word: str, known: Iterable[str]) -> str | None:
    """Finds the known word that a misspelt one probably meant."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word[:200], sorted(known), 1)), None)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Suggests a known word, as a clause to end a message with. Empty if none is close."""
    return f"; did you mean {close}?" if (close := closest_word(word, known)) else ""
