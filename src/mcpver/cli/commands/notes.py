"""mcpver notes"""

from argparse import Namespace

from mcpver.app.publishing.notes import notes_of_project, notes_of_sources
from mcpver.cli.options.project import add_pair_options, add_project_options, open_project, parse_source_pair
from mcpver.cli.options.report import add_output
from mcpver.cli.options.source import read_source_settings
from mcpver.cli.output import say, tell, tell_on_terminal
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import write_output
from mcpver.release.history.notes import ReleaseNotes
from mcpver.release.history.notes_formats import notes_as_json, notes_as_markdown, notes_as_text
from mcpver.render.json_report import to_json
from mcpver.support.errors import McpverError


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.add_argument(
        "version", nargs="?", metavar="VERSION", help="default: what is unreleased, or else the last release"
    )
    parser.add_argument("--all", action="store_true", help="every release, newest first")
    parser.add_argument(
        "--changeset",
        action="store_true",
        help="write what is unreleased as a changeset, with the bump it needs",
    )
    parser.add_format("markdown", "text", "json")
    add_output(parser)
    add_pair_options(parser)
    add_project_options(
        parser, "mcpver notes --from npm:@playwright/mcp@0.0.56 --to npm:@playwright/mcp@0.0.75"
    )


def run(arguments: Namespace) -> int:
    """Prints the release notes."""
    if arguments.changeset:
        return _write_changeset(arguments)
    if pair := parse_source_pair(arguments):
        if arguments.version:
            raise McpverError("VERSION is for a project; leave it out, or --from and --to")
        notes = [notes_of_sources(*pair, read_source_settings(arguments), arguments.name)]
    else:
        notes = notes_of_project(open_project(arguments), arguments.version, every_release=arguments.all)
    write_output(_render(notes, arguments.format, as_list=arguments.all), arguments.output)
    if arguments.output != "-":
        tell(f"Wrote {arguments.output}")
    if not pair:
        tell_on_terminal(
            "Publish this with the release. To post it to your integrators' webhooks: mcpver notify"
        )
    return 0


def _write_changeset(arguments: Namespace) -> int:
    from mcpver.app.publishing.changeset import write_changeset

    if arguments.version or arguments.all or arguments.output != "-" or parse_source_pair(arguments):
        raise McpverError(
            "--changeset is for what is unreleased; leave out VERSION, --all, -o, --from and --to"
        )
    path, package, request = write_changeset(open_project(arguments))
    if request != "none":
        say(f"Wrote {path}, which asks for a {request} release of {package}.")
    elif path.exists():
        say(f"Nothing needs a release any more, so you can delete {path}.")
    else:
        say("Nothing needs a release, so no changeset was written.")
    return 0


def _render(notes: list[ReleaseNotes], format_name: str, *, as_list: bool) -> str:
    if format_name == "json":
        documents = [notes_as_json(one) for one in notes]
        return to_json(documents if as_list else documents[0])
    render = notes_as_text if format_name == "text" else notes_as_markdown
    return "\n".join(map(render, notes))
