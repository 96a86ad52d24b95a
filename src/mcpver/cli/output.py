"""Reports go to stdout; everything else goes to stderr."""

import sys

import click

from mcpver.model.errors import McpverError
from mcpver.report.escaping import printable

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "markdown", "json"]),
    default="text",
    show_default=True,
)


def emit(report: str) -> None:
    # UTF-8 whatever the locale, so that a redirected report is the same on every machine.
    sys.stdout.buffer.write(report.encode())
    sys.stdout.buffer.flush()


def tell(text: str) -> None:
    click.echo(printable(text), err=True)


def progress(text: str) -> None:
    if sys.stderr.isatty():
        tell(text)


def complain(error: McpverError) -> None:
    tell(f"error: {error.message}")
    for line in error.log.splitlines():
        tell(f"  | {line.expandtabs(4)}")
