"""Recognises `mcpver guard` in the launch words of an entry, and finds the server behind it."""

import re
from collections.abc import Sequence

from msgspec import Struct

# What an entry was before it was wrapped, where its words do not show that. Only unwrapping reads it.
WAS_OPTION = "--was"

# The program, or its package after a runner such as `uvx` or `python -m`.
_PROGRAM = re.compile(r"(?:.*[/\\])?mcpver(?:\.exe|\[[\w,]+\])?(?:(?:@|==)[\w.+-]+)?", re.IGNORECASE)
_MAX_RUNNER_WORDS = 6
_SWITCHES = ("--strict", "--oauth", "--verbose")


class GuardCommand(Struct, frozen=True, kw_only=True):
    """The guard that an entry starts in front of its server. Values are as written."""

    # Every launch word, those of the server included.
    words: tuple[str, ...]
    # The values of each option. A switch has one empty value.
    options: dict[str, list[str]]
    # The server's words are words[server_start:server_end].
    server_start: int
    server_end: int

    @property
    def has_command(self) -> bool:
        """Whether the server is a command after `--`. Otherwise it is one SOURCE, such as a URL."""
        return self.words[self.server_start - 1] == "--"

    def values(self, option: str) -> list[str]:
        """Give every value of an option."""
        return self.options.get(option, [])

    def value(self, option: str) -> str:
        """Give the last value of an option, or no text if it is absent."""
        return self.options.get(option, [""])[-1]


def read_guard_command(words: Sequence[str]) -> GuardCommand | None:
    """Read launch words that start the guard in front of a server. Gives None for any others."""
    for index, word in enumerate(words[: min(_MAX_RUNNER_WORDS, len(words) - 1)]):
        if words[index + 1] == "guard" and _PROGRAM.fullmatch(word):
            return _read_guard_arguments(tuple(words), index + 2)
    return None


def _read_guard_arguments(words: tuple[str, ...], index: int) -> GuardCommand | None:
    options: dict[str, list[str]] = {}
    start = end = 0
    while index < len(words):
        word = words[index]
        index += 1
        if word == "--":
            start, end = index, len(words)
            break
        if not word.startswith("--"):
            start, end = index - 1, index
            continue
        name, has_value, value = word.partition("=")
        if not has_value and name not in _SWITCHES and index < len(words):
            value = words[index]
            index += 1
        options.setdefault(name, []).append(value)
    if start == end:
        return None
    return GuardCommand(words=words, options=options, server_start=start, server_end=end)


def name_header_variable(header: str) -> str:
    """Name the variable in which a wrapped entry keeps a header's value, which must stay off the command line."""
    return "MCPVER_HEADER_" + re.sub(r"[^A-Z0-9]", "_", header.upper())


def spell_header_option(header: str) -> str:
    """Give the value of the `--header` that sends a header from its variable.

    It has no braces, because a client would fill in `${NAME}` itself.
    """
    return f"{header}: ${name_header_variable(header)}"


def list_moved_headers(guard: GuardCommand) -> list[str]:
    """List the names of the headers whose values are among the entry's variables."""
    names = [value.partition(":")[0] for value in guard.values("--header")]
    return [name for name in names if spell_header_option(name) in guard.values("--header")]
