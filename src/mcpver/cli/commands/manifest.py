"""mcpver manifest"""

import shlex
from argparse import Namespace

from mcpver.app.publishing.manifest import manifest_of_sources, project_manifest
from mcpver.cli.options.project import (
    add_pair_options,
    add_project_options,
    explain_left_out,
    open_project,
    parse_source_pair,
    summarise_migration,
)
from mcpver.cli.options.report import add_output, write_output
from mcpver.cli.options.source import read_source_settings
from mcpver.cli.output import progress, tell, warn
from mcpver.cli.parser import Parser
from mcpver.migrations.declarations import MODES
from mcpver.release.history.transitions import AcceptedGuesses
from mcpver.release.manifest.builder import encode_manifest
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names

_HOW_TO_DECLARE = (
    "Declaring needs a project. In an empty folder, run: mcpver init OLD --version V; "
    "then mcpver rename --detected --source NEW, and the commands above; "
    "then mcpver manifest --source NEW -o FILE. The pin is V."
)


def configure(parser: Parser) -> None:
    parser.add_format("json")
    add_output(parser)
    add_pair_options(parser)
    parser.add_argument(
        "--accept", action="store_true", help="with --from: take in the guesses that are strong and safe"
    )
    parser.add_argument(
        "--mode", choices=MODES, default="error", help="of the accepted renames; default: error"
    )
    add_project_options(parser, "mcpver manifest -o src/parcels/manifest.json")


def run(arguments: Namespace) -> int:
    if pair := parse_source_pair(arguments):
        accept_as = arguments.mode if arguments.accept else None
        result = manifest_of_sources(
            *pair, read_source_settings(arguments), name=arguments.name, accept_as=accept_as
        )
        manifest = result.manifest
        if result.guesses:
            _report_guesses(result.guesses)
        if result.ignored:
            names = join_names(list(result.ignored))
            warn([f"left out the guessed renames of {names}; see mcpver diff, then pass --accept"])
    elif arguments.accept:
        raise McpverError("--accept goes with --from and --to; in a project, run mcpver rename --detected")
    else:
        manifest = project_manifest(open_project(arguments))
    write_output(encode_manifest(manifest).decode(), arguments.output)
    if arguments.output != "-":
        tell(f"Wrote {arguments.output}")
        progress(f"To serve it: mcpver proxy --manifest {shlex.quote(arguments.output)} -- COMMAND")
    return 0


def _report_guesses(guesses: AcceptedGuesses) -> None:
    if guesses.accepted:
        tell("Accepted these guesses; check them:")
        for entry in guesses.accepted:
            tell(summarise_migration(entry))
    warn(
        f"{misfit.name} cannot be forwarded, and gets an error: {misfit.message}"
        for misfit in guesses.misfits
    )
    for guess in guesses.left_out:
        for line in explain_left_out(guess, ""):
            tell(line)
    if guesses.left_out:
        tell(_HOW_TO_DECLARE)
