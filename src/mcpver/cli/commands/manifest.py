"""mcpver manifest"""

import shlex
from argparse import Namespace

from mcpver.app.publishing.manifest import encoded, manifest_between, project_manifest, recorded_manifest
from mcpver.app.publishing.transitions import project_of, steps_of_sources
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
from mcpver.migrations.manifest import Manifest
from mcpver.release.history.transitions import with_guesses_accepted
from mcpver.sources.spec import Source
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
        manifest = _of_pair(pair, arguments)
    elif arguments.accept:
        raise McpverError("--accept goes with --from and --to; in a project, run mcpver rename --detected")
    else:
        manifest = project_manifest(open_project(arguments))
    write_output(encoded(manifest).decode(), arguments.output)
    if arguments.output != "-":
        tell(f"Wrote {arguments.output}")
        progress(f"To serve it: mcpver proxy --manifest {shlex.quote(arguments.output)} -- COMMAND")
    return 0


def _of_pair(pair: tuple[Source, Source], arguments: Namespace) -> Manifest:
    settings = read_source_settings(arguments)
    step = steps_of_sources(pair, settings)[-1]
    owner = project_of(pair[1], settings)
    if owner and pair[0].kind == "release" and not arguments.accept:
        return recorded_manifest(owner, step.new)
    if arguments.accept:
        declared = step.new.record.migrations.by_key()
        step, unfit, doubtful = with_guesses_accepted(step, arguments.mode)
        if accepted := [entry for entry in step.new.record.migrations.entries() if entry.key not in declared]:
            for line in ("Accepted these guesses; check them:", *map(summarise_migration, accepted)):
                tell(line)
        warn(f"{problem.name} cannot be forwarded, and gets an error: {problem.message}" for problem in unfit)
        for guess in doubtful:
            for line in explain_left_out(guess, ""):
                tell(line)
        if doubtful:
            tell(_HOW_TO_DECLARE)
    elif guesses := [
        r.old for r in step.comparison.renames if r.kind in ("tool", "prompt") and not r.declared
    ]:
        warn([f"left out the guessed renames of {join_names(guesses)}; see mcpver diff, then pass --accept"])
    return manifest_between(
        arguments.name or (owner.config.server.name if owner else step.new.contract.name), step
    )
