"""`mcpver diff`: reports what changed between two contracts."""

from argparse import Namespace

from mcpver.app.contracts import compare_sources
from mcpver.cli.options.report import add_fail_on, add_report_options
from mcpver.cli.options.source import (
    HEADER,
    add_source_options,
    add_transcript_options,
    read_last_source,
    read_source_settings,
)
from mcpver.cli.output import warn
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import make_locator, show_report
from mcpver.sources.spec import parse_source
from mcpver.sources.user_settings import resolve_headers


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.usage = "%(prog)s [OPTIONS] OLD (NEW | -- COMMAND ARGS)"
    add = parser.add_argument
    add("old", metavar="OLD", help="the SOURCE that callers know")
    add("new", metavar="NEW", nargs="?", help="the SOURCE that they are about to meet")
    add_report_options(parser)
    add_fail_on(parser, "breaking")
    add(
        "--open-enum",
        action="append",
        default=[],
        metavar="TOOL/PATH",
        help="a glob for output enums that may grow",
    )
    add_transcript_options(parser)
    add_source_options(parser, "mcpver diff v1.json 'cmd:python server.py'")
    add("--old-header", action="append", default=[], metavar=HEADER, help="as --header, for OLD alone")
    add("--new-header", action="append", default=[], metavar=HEADER, help="as --header, for NEW alone")


def run(arguments: Namespace) -> int:
    """Compares the two sources, prints the report, and gives the exit code."""
    old, new = parse_source(arguments.old), read_last_source(arguments.new, arguments)
    settings = read_source_settings(arguments)
    comparison, old_contract, new_contract = compare_sources(
        old,
        new,
        settings,
        old_headers=resolve_headers(arguments.old_header),
        new_headers=resolve_headers(arguments.new_header),
        open_enums=arguments.open_enum,
    )
    warn(old_contract.warnings + new_contract.warnings)
    if arguments.transcripts:
        from mcpver.app.replay import count_affected_calls

        comparison = count_affected_calls(
            comparison, old_contract, new_contract, arguments.transcripts, arguments.server_key
        )
    from mcpver.render.definitions import ChangedDefinitions
    from mcpver.render.report import build_diff_report

    definitions = ChangedDefinitions(old_contract, new_contract, comparison.renames)
    report = build_diff_report(
        comparison, old.label, new.label, arguments.fail_on, make_locator(new), definitions.find
    )
    return show_report(report, arguments)
