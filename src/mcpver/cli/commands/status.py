"""The `mcpver status` command."""

from argparse import Namespace

from mcpver.app.locking.status import check_servers
from mcpver.cli.options.lock import add_lock_options, ask_to_connect, read_lock_scope, spell_accept_flags
from mcpver.cli.options.report import add_report_options
from mcpver.cli.output import EXIT_COULD_NOT_CHECK, warn, warn_with_log
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import show_report
from mcpver.lock.report.status import build_status_report
from mcpver.support.errors import McpverError


def configure(parser: Parser) -> None:
    """Add the options of the command."""
    add_report_options(parser)
    add_lock_options(parser, "mcpver status --connect")


def run(arguments: Namespace) -> int:
    """Print what waits for review, and give the exit code."""
    scope = read_lock_scope(arguments)
    checked = check_servers(scope, ask_to_connect, warn)
    for status in checked.statuses:
        if status.problem and (status.problem.log or arguments.format != "text"):
            warn_with_log(
                McpverError(f"could not check {status.key}: {status.problem.message}", status.problem.log)
            )
    report = build_status_report(
        checked.statuses,
        checked.found.problems,
        accept_flags=spell_accept_flags(scope),
        verbose=arguments.verbose,
    )
    show_report(report, arguments)
    if any(status.changes for status in checked.statuses):
        return 1
    return 0 if checked.is_complete else EXIT_COULD_NOT_CHECK
