"""The flags that project commands share."""

from argparse import ArgumentTypeError, Namespace
from datetime import date

from msgspec.structs import replace

from mcpver.app.project import Project, ProjectOptions
from mcpver.cli.options.source import (
    add_access_options,
    read_last_source,
    read_optional_source,
    read_source_settings,
)
from mcpver.cli.output import tell
from mcpver.cli.parser import Parser
from mcpver.sources.spec import Source, parse_source
from mcpver.support.errors import McpverError


def add_project_options(parser: Parser, example: str) -> None:
    """Adds the flags of every command that works on a project, and the example for its help."""
    parser.epilog = f"example:\n  {example}"
    parser.add_argument(
        "--baseline", metavar="VERSION", help="the release to build on, for a hotfix; default: the last"
    )
    parser.add_argument("--source", metavar="SOURCE", help="read this in place of the configured server")
    add_access_options(parser)


def open_project(arguments: Namespace) -> Project:
    """Opens the project that the flags name."""
    other = read_optional_source(arguments.source, arguments)
    options = ProjectOptions(read_source_settings(arguments), arguments.baseline, other, tell=tell)
    if "transcripts" in arguments:
        options = replace(options, transcripts=tuple(arguments.transcripts), server_key=arguments.server_key)
    return Project(options)


def add_pair_options(parser: Parser) -> None:
    """Adds --from and --to, which let a command work on two sources in place of a project."""
    add = parser.add_argument
    add("--from", dest="old", metavar="OLD", help="with --to: two SOURCEs, in place of a project")
    add("--to", dest="new", metavar="NEW")
    add("--name", help="with --from: the server's name; default: what it calls itself")


def parse_source_pair(arguments: Namespace) -> tuple[Source, Source] | None:
    """Gives the sources of --from and --to, or None if neither was given."""
    if not arguments.old and not arguments.new:
        return None
    if not (arguments.old and (arguments.new or arguments.command)):
        raise McpverError("--from and --to go together; give both, or neither in a project")
    if arguments.baseline or arguments.source:
        raise McpverError("--baseline and --source are for a project; leave them out, or --from and --to")
    return parse_source(arguments.old), read_last_source(arguments.new, arguments)


def add_sunset(parser: Parser) -> None:
    """Adds --sunset and --since."""
    parser.add_argument(
        "--sunset",
        type=date_argument,
        metavar="DATE",
        help="default: the first of a month that meets the policy",
    )
    parser.add_argument("--since", metavar="VERSION", help="for a change that is older than the history")


def date_argument(text: str) -> date:
    """Parses the value of a flag that takes a date."""
    from mcpver.support.dates import parse_date

    try:
        return parse_date(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
