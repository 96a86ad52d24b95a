"""mcpver retire"""

from argparse import Namespace

from mcpver.app.migrating.entries import retire
from mcpver.app.releasing.check import project_flags
from mcpver.cli.options.project import add_project_options, open_project
from mcpver.cli.options.usage import add_usage_options, read_usage_query
from mcpver.cli.output import say
from mcpver.cli.parser import Parser
from mcpver.migrations.declarations import Deprecation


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
    entries, reason = retire(
        project,
        arguments.target,
        "prompt" if arguments.prompt else "tool",
        read_usage_query(arguments),
        force=arguments.force,
    )
    if not entries:
        say(
            f"It is too early to retire {arguments.target}: {reason}. In an emergency, pass --force.",
            f"Until then, watch who still calls it: mcpver usage{project_flags(project)}",
        )
        return 1
    removal = "Now remove the tool from the server. " * all(
        isinstance(entry, Deprecation) for entry in entries
    )
    say(
        f"Retired {arguments.target} in {project.file.path}. That is a major change.",
        *[f"Usage: {reason}."] * bool(reason),
        f"{removal}Next: mcpver check{project_flags(project)}",
    )
    return 0
