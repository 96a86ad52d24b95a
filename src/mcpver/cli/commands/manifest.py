"""mcpver manifest"""

import shlex
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from mcpver.app.project import Project
from mcpver.app.publishing.manifest import SourcesManifest, manifest_of_sources, project_manifest
from mcpver.app.publishing.manifest_file import adopt_manifest
from mcpver.app.releasing.release_tools import update_prettier_ignore
from mcpver.app.wiring.lines import describe_steps
from mcpver.cli.migration_summary import summarise_entry
from mcpver.cli.options.project import add_pair_options, add_project_options, open_project, parse_source_pair
from mcpver.cli.options.report import add_output
from mcpver.cli.options.source import read_source_settings
from mcpver.cli.output import tell, tell_on_terminal, warn
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import write_output
from mcpver.config.editing import format_entry
from mcpver.migrations.declarations import MODES, Migration, target_of
from mcpver.release.history.accepted_guesses import AcceptedGuesses
from mcpver.release.manifest.builder import encode_manifest
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names

_MAX_GAPS_SHOWN = 20


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.add_format("json")
    add_output(parser)
    add_pair_options(parser)
    add = parser.add_argument
    add("--accept", action="store_true", help="with --from: take in the guesses that are strong and safe")
    add("--mode", choices=MODES, default="error", help="of the accepted renames; default: error")
    add(
        "--migrations",
        type=Path,
        metavar="FILE",
        help="with --from: migration tables as in mcpver.toml, which win over guesses",
    )
    add_project_options(parser, "mcpver manifest -o src/parcels/manifest.json")


def run(arguments: Namespace) -> int:
    """Writes the manifest of the project, or of two sources."""
    if pair := parse_source_pair(arguments):
        result = manifest_of_sources(
            *pair,
            read_source_settings(arguments),
            name=arguments.name,
            accept_as=arguments.mode if arguments.accept else None,
            migrations_file=arguments.migrations,
        )
        _report_guesses(result, arguments)
        write_output(encode_manifest(result.manifest).decode(), arguments.output)
        if arguments.output != "-":
            _report_file(arguments.output, is_for_proxy=True)
        _report_pin(result, arguments.output)
    elif arguments.accept:
        raise McpverError("--accept goes with --from and --to; in a project, run mcpver rename --detected")
    elif arguments.migrations:
        raise McpverError(
            "--migrations goes with --from and --to; a project has its migrations in mcpver.toml"
        )
    else:
        project = open_project(arguments)
        _write_project_manifest(project, arguments.output)
    return 0


def _write_project_manifest(project: Project, output: str) -> None:
    write_output(encode_manifest(project_manifest(project)).decode(), output)
    if output == "-":
        return
    if wiring := adopt_manifest(project, Path(output)):
        tell(f"Wrote {output}, and set server.manifest in {project.file.path}.")
        for line in describe_steps(wiring):
            tell(line)
    else:
        _report_file(output, is_for_proxy=project.served_by != "middleware")
    for path in update_prettier_ignore(project):
        tell(f"Added mcpver's JSON files to {path}")


def _report_file(output: str, *, is_for_proxy: bool) -> None:
    tell(f"Wrote {output}")
    if is_for_proxy:
        tell_on_terminal(f"To serve it: mcpver proxy --manifest {shlex.quote(output)} -- COMMAND")


def _report_guesses(result: SourcesManifest, arguments: Namespace) -> None:
    if result.ignored:
        names = join_names(list(result.ignored))
        warn([f"left out the guessed renames of {names}; see mcpver diff, then pass --accept"])
    if result.guesses is None:
        return
    if result.guesses.accepted:
        tell("Accepted these guesses; check them:")
        for entry in result.guesses.accepted:
            tell(summarise_entry(entry))
    warn(f"{m.name} cannot be forwarded, and gets an error: {m.message}" for m in result.guesses.misfits)
    _report_doubts(result.guesses, arguments)


def _report_doubts(guesses: AcceptedGuesses, arguments: Namespace) -> None:
    for guess in guesses.left_out:
        tell(f"Left out {guess.subject}, because {guess.reason}. If it is right, declare it:")
        _show_entries(guess.list_entries(arguments.mode))
    for found in guesses.proposed:
        tell(
            f"Left out a conversion of {target_of(found.entry)}, because {found.doubt}. If it is right, declare it:"
        )
        _show_entries([found.entry])
    if guesses.left_out or guesses.proposed:
        if arguments.migrations:
            tell(f"To declare an entry, add it to {arguments.migrations}.")
        else:
            tell("To declare an entry, put it in a TOML file, and pass that with --migrations FILE.")


def _show_entries(entries: Iterable[Migration]) -> None:
    for entry in entries:
        for line in format_entry(entry).splitlines():
            tell(f"  {line}")


def _report_pin(result: SourcesManifest, output: str) -> None:
    """Names the pin of the old source, and says what it would lack."""
    if result.pin is None:
        return
    needs_partial = any(gap.needs_partial for gap in result.pin_gaps)
    pin = f"--pin {shlex.quote(result.pin)}"
    if needs_partial:
        warn([f"{pin} starts only with --partial, because the new version lacks some of the old one:"])
    elif result.pin_gaps:
        warn([f"{pin} starts, but some old calls get an error:"])
    gaps = sorted(result.pin_gaps, key=lambda gap: not gap.needs_partial)
    for gap in gaps[:_MAX_GAPS_SHOWN]:
        tell(f"  {gap.text}")
    if len(gaps) > _MAX_GAPS_SHOWN:
        tell(f"  and {len(gaps) - _MAX_GAPS_SHOWN} more")
    if output != "-":
        flags = f"{pin} --partial" if needs_partial else pin
        tell_on_terminal(
            f"To serve the old version: mcpver proxy --manifest {shlex.quote(output)} {flags} -- COMMAND"
        )
