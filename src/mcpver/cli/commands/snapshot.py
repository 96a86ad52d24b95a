"""`mcpver snapshot`: saves a server's contract as a file."""

import shlex
from argparse import Namespace

from mcpver.cli.options.report import add_output
from mcpver.cli.options.source import (
    add_source_options,
    read_last_source,
    read_source_settings,
)
from mcpver.cli.output import tell, tell_on_terminal, warn
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import write_output
from mcpver.protocol.contract import SECTIONS
from mcpver.sources import snapshots
from mcpver.sources.opening import read_source
from mcpver.support.phrasing import plural


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.usage = "%(prog)s [OPTIONS] (SOURCE | -- COMMAND ARGS)"
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="the server")
    add_output(parser)
    add_source_options(parser, "mcpver snapshot -o v1.json -- python server.py")


def run(arguments: Namespace) -> int:
    """Writes the snapshot, and says what it holds."""
    source = read_last_source(arguments.source, arguments)
    contract = read_source(source, read_source_settings(arguments))
    warn(contract.warnings)
    write_output(snapshots.dump(contract).decode(), arguments.output)
    if arguments.output == "-":
        return 0
    counts = ((section.kind, len(contract.definitions(section) or ())) for section in SECTIONS)
    summary = ", ".join(plural(count, kind) for kind, count in counts if count or kind == "tool")
    tell(f"Wrote {arguments.output}: {summary}")
    tell_on_terminal(
        f"To compare a later version with it: mcpver diff {shlex.quote(arguments.output)} SOURCE"
    )
    return 0
