"""mcpver deprecate"""

from argparse import Namespace

from mcpver.app.migrating.entries import declare
from mcpver.app.releasing.check import project_flags
from mcpver.cli.options.project import add_project_options, add_sunset, open_project, summarise_migration
from mcpver.cli.output import say
from mcpver.cli.parser import Parser
from mcpver.migrations.declarations import Deprecation


def configure(parser: Parser) -> None:
    parser.add_argument("tool", metavar="TOOL", help="to correct an entry, declare it again")
    parser.add_argument("--replacement", metavar="TOOL", help="what to use instead")
    add_sunset(parser)
    add_project_options(parser, "mcpver deprecate quote --replacement quote_v2")


def run(arguments: Namespace) -> int:
    project = open_project(arguments)
    entry = declare(
        project,
        Deprecation(arguments.tool, arguments.replacement, sunset=arguments.sunset, since=arguments.since),
    )
    say(
        f"Declared in {project.file.path}:",
        summarise_migration(entry),
        f"Keep serving it until then. Next: mcpver check{project_flags(project)}",
    )
    return 0
