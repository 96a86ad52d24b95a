"""mcpver snapshot"""

from argparse import Namespace
from pathlib import Path

from mcpver.cli.output import emit, tell, warn
from mcpver.cli.parser import Parser
from mcpver.cli.source_options import add_source_options, announce, last_source, settings_from
from mcpver.model.contract import SECTIONS
from mcpver.model.errors import McpverError
from mcpver.sources.opening import read_source
from mcpver.store import snapshots
from mcpver.workflows.contracts import save


def configure(parser: Parser) -> None:
    parser.usage = "%(prog)s [OPTIONS] (SOURCE | -- COMMAND ARGS)"
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="the server")
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="default: stdout")
    add_source_options(parser, "mcpver snapshot -o v1.json -- python server.py")


def run(arguments: Namespace) -> int:
    source = last_source(arguments.source, arguments)
    if arguments.output.endswith("/"):
        raise McpverError(f"{arguments.output} is a folder; give -o the name of a file")
    announce(source)
    contract = read_source(source, settings_from(arguments))
    warn(contract.warnings)
    if arguments.output == "-":
        emit(snapshots.dump(contract).decode())
        return 0
    save(contract, Path(arguments.output))
    counts = ((section.kind, len(contract.definitions(section) or ())) for section in SECTIONS)
    held = ", ".join(
        f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts if count or kind == "tool"
    )
    tell(f"Wrote {arguments.output}: {held}")
    return 0
