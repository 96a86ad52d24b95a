"""mcpver check"""

from argparse import Namespace

from mcpver.cli.output import warn
from mcpver.cli.parser import Parser
from mcpver.cli.project_options import add_project_options, open_project
from mcpver.cli.reports import add_report_options, show_report
from mcpver.cli.source_options import add_transcript_options
from mcpver.cli.start_up import import_engine
from mcpver.workflows.check import check, report_on


def configure(parser: Parser) -> None:
    add_report_options(parser)
    add_transcript_options(parser)
    add_project_options(parser, "mcpver check --format github --write markdown=summary.md")


def run(arguments: Namespace) -> int:
    project = open_project(arguments)
    import_engine()
    verdict = check(project)
    warn(project.warnings)
    return show_report(report_on(project, verdict), arguments)
