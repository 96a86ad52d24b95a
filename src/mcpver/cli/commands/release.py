"""mcpver release"""

from argparse import Namespace

from mcpver.app.releasing.release import release
from mcpver.cli.options.project import add_project_options, date_argument, open_project
from mcpver.cli.options.report import add_report_options
from mcpver.cli.output import warn
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import show_report
from mcpver.support.version import Version


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.add_argument(
        "version",
        nargs="?",
        metavar="VERSION",
        help="default: what the project declares, or else the smallest that will do",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would be recorded, and write nothing"
    )
    parser.add_argument(
        "--shipped",
        type=date_argument,
        metavar="DATE",
        help="import a past release, which the gate cannot refuse any more",
    )
    add_report_options(parser)
    add_project_options(parser, "mcpver release 2.0.0")


def run(arguments: Namespace) -> int:
    """Records the release if the gate passes it, and gives the exit code."""
    project = open_project(arguments)
    version = Version.parse(arguments.version) if arguments.version else None
    report = release(
        project,
        version,
        dry_run=arguments.dry_run,
        shipped_on=arguments.shipped,
        lists_ignored=arguments.verbose,
    )
    warn(project.warnings)
    return show_report(report, arguments)
