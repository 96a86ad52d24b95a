"""mcpver check"""

from argparse import Namespace

from mcpver.app.releasing.check import build_check_report, check
from mcpver.cli.options.project import add_project_options, open_project
from mcpver.cli.options.report import add_report_options
from mcpver.cli.options.source import add_transcript_options
from mcpver.cli.output import warn
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import show_report


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.add_argument(
        "--base",
        metavar="REF",
        help="for a pull request: leave out what this git branch has signed off or declared",
    )
    add_report_options(parser)
    add_transcript_options(parser)
    add_project_options(parser, "mcpver check --format github --write markdown=summary.md")


def run(arguments: Namespace) -> int:
    """Runs the gate, prints its report, and gives the exit code."""
    project = open_project(arguments)
    verdict = check(project, arguments.base)
    warn(project.warnings)
    return show_report(build_check_report(project, verdict, lists_ignored=arguments.verbose), arguments)
