"""mcpver retire"""

from argparse import Namespace

from mcpver.app.migrating.retire import retire
from mcpver.app.project import project_flags
from mcpver.cli.options.project import add_project_options, open_project
from mcpver.cli.options.usage import add_usage_options, read_usage_query
from mcpver.cli.output import say
from mcpver.cli.parser import Parser
from mcpver.migrations.declarations import CallableKind, Deprecation


def configure(parser: Parser) -> None:
    parser.add_argument("target", metavar="TOOL[.PARAM]", help="the old name")
    parser.add_argument("--prompt", action="store_true", help="it is a prompt, not a tool")
    parser.add_argument(
        "--force",
        action="store_true",
        help="even if it is still used, or too early; for the latter, check wants a waiver",
    )
    add_usage_options(parser)
    add_project_options(parser, "mcpver retire get_parcel")


def run(arguments: Namespace) -> int:
    project = open_project(arguments)
    kind: CallableKind = "prompt" if arguments.prompt else "tool"
    result = retire(project, arguments.target, kind, read_usage_query(arguments), force=arguments.force)
    flags = project_flags(project)
    if result.too_early_because:
        say(
            f"It is too early to retire {arguments.target}: {result.too_early_because}. In an emergency, pass --force.",
            f"Until then, watch who still calls it: mcpver usage{flags}",
        )
        return 1
    say(f"Retired {arguments.target} in {project.file.path}. That is a major change.")
    if result.usage:
        say(f"Usage: {result.usage}.")
    if all(isinstance(entry, Deprecation) for entry in result.entries):
        say(f"Now remove the tool from the server. Next: mcpver check{flags}")
    else:
        say(f"Next: mcpver check{flags}")
    return 0
