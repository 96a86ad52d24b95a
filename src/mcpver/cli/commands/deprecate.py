"""mcpver deprecate"""

from argparse import Namespace

from mcpver.app.migrating.deprecate import deprecate
from mcpver.app.project import project_flags
from mcpver.cli.migration_summary import summarise_entry
from mcpver.cli.options.project import add_project_options, add_sunset, open_project
from mcpver.cli.output import say
from mcpver.cli.parser import Parser
from mcpver.cli.serving_steps import update_shipped_files


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.add_argument(
        "tools", nargs="+", metavar="TOOL", help="a name or a glob; to correct an entry, declare it again"
    )
    parser.add_argument("--replacement", metavar="TOOL", help="what to use instead")
    add_sunset(parser)
    add_project_options(parser, "mcpver deprecate quote --replacement quote_v2")


def run(arguments: Namespace) -> int:
    """Declares the deprecations, and says which."""
    project = open_project(arguments)
    entries = deprecate(
        project,
        arguments.tools,
        replacement=arguments.replacement,
        sunset=arguments.sunset,
        since=arguments.since,
    )
    say(f"Declared in {project.file.path}:", *map(summarise_entry, entries))
    update_shipped_files(project)
    say(
        f"Keep serving {'it' if len(entries) == 1 else 'them'} until then. Next: mcpver check{project_flags(project)}",
    )
    return 0
