"""argparse, with one-line errors and `-- COMMAND ARGS`."""

import argparse
from functools import partial
from typing import NoReturn

from mcpver.support.about import __version__
from mcpver.support.errors import McpverError

# A fixed width also spares argparse from importing what it needs to ask the terminal.
_FORMATTER = partial(argparse.RawDescriptionHelpFormatter, width=100, max_help_position=32)


class _StoreOnce(argparse.Action):
    """Refuses a second source or server key, where argparse would leave the first one unchecked.

    For any other option the last value wins, as usual.
    """

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: object,
        flag: str | None = None,
    ) -> None:
        is_input = flag is not None and self.metavar in ("SOURCE", "OLD", "NEW", "KEY")
        if is_input and getattr(namespace, self.dest) not in (None, value):
            parser.error(f"{flag} takes one value, and was given two")
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
    """An argument parser that raises McpverError, where argparse would print its usage and exit."""

    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog, description=description, formatter_class=_FORMATTER, allow_abbrev=False)
        self.register("action", None, _StoreOnce)

    def error(self, message: str) -> NoReturn:
        raise McpverError(f"{message}; see {self.prog} --help")

    def add_version(self) -> None:
        self.add_argument("--version", action="version", version=f"mcpver {__version__}")

    def add_format(self, *formats: str) -> None:
        """Adds --format. The first of the formats is the default."""
        self.add_argument("--format", choices=formats, default=formats[0], help=f"default: {formats[0]}")

    def parse_with_command(self, words: list[str]) -> argparse.Namespace:
        """Parses the arguments. The words after `--` are a server's command line, and become `command`."""
        split = words.index("--") if "--" in words else len(words)
        arguments, unknown = self.parse_known_intermixed_args(words[:split])
        # A stray word may be half of an unquoted header, so an error repeats only the name of a flag.
        for word in unknown:
            if word.startswith("--"):
                self.error(f"there is no option {word.partition('=')[0]}")
        if unknown:
            self.error("too many arguments; put a SOURCE with spaces in quotes")
        arguments.command = words[split + 1 :]
        return arguments
