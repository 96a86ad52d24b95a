"""mcpver replay, which is also mcp-replay"""

from argparse import SUPPRESS, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Literal

from mcpver.app.replay import replay_and_report
from mcpver.app.replay_request import build_replay_request
from mcpver.cli.options.report import add_report_options
from mcpver.cli.options.source import (
    add_source_options,
    add_transcript_options,
    read_last_source,
    read_source_settings,
)
from mcpver.cli.output import tell
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import show_report
from mcpver.config.tables import ReplayConfig
from mcpver.findings.finding import FailOn
from mcpver.sources.spec import parse_server


def configure(parser: Parser) -> None:
    """Declares the options of the command."""
    parser.usage = "%(prog)s --transcripts FILE --server SOURCE [OPTIONS]"
    add = parser.add_argument
    # What a shell makes of --transcripts *.jsonl.
    add("more_transcripts", nargs="*", help=SUPPRESS)
    add_transcript_options(parser, "recorded calls: files, folders or gzip")
    add("--server", metavar="SOURCE", help="an executable, or a SOURCE; default: the project's server")
    add("--diff-mode", choices=("structural", "exact"), help="compare shapes, or values; default: structural")
    add(
        "--fail-on-break", action=BooleanOptionalAction, default=True, help="exit 1 on a break, as by default"
    )
    add(
        "--fail-on",
        choices=("breaking", "drift", "review", "any", "never"),
        default="drift",
        help="what exits 1; default: drift, which is breaks, emptied lists and changes of meaning",
    )
    for flag, name, text in (
        ("--ignore", "PATH", "leave this out of results, as in id or TOOL:items[].id"),
        ("--skip", "PATTERN", "never execute these tools, whatever their hints say"),
        ("--allow-writes", "PATTERN", "execute these tools, although they are not marked read-only"),
    ):
        add(flag, action="append", default=[], metavar=name, help=text)
    add(
        "--schema-only", action="store_true", help="execute nothing; only check the calls against the schemas"
    )
    add(
        "--baseline",
        metavar="VERSION|SOURCE",
        help="what the calls were recorded on; default: the last release",
    )
    add("--manifest", type=Path, metavar="FILE", help="replay through these migrations, as --config does")
    add(
        "--show-values",
        action="store_true",
        help="show recorded and new values, which may be customers' data",
    )
    add_report_options(parser)
    parser.add_version()
    add_source_options(
        parser, "mcpver replay --transcripts calls.jsonl --server 'cmd:python server.py'", "call"
    )


def run(arguments: Namespace) -> int:
    """Runs the command, and returns its exit code."""
    server = parse_server(arguments.server) if arguments.server else None
    if arguments.command:
        server = read_last_source(arguments.server, arguments)
    given = ReplayConfig(
        transcripts=(*arguments.transcripts, *arguments.more_transcripts),
        server_key=arguments.server_key,
        ignore=tuple(arguments.ignore),
        skip=tuple(arguments.skip),
        allow_writes=tuple(arguments.allow_writes),
        schema_only=arguments.schema_only,
    )
    request = build_replay_request(
        server,
        read_source_settings(arguments),
        given,
        arguments.baseline,
        arguments.manifest,
        diff_mode=arguments.diff_mode,
        shows_values=arguments.show_values,
    )
    fail_on: FailOn | Literal["drift"] = arguments.fail_on if arguments.fail_on_break else "never"
    return replay_and_report(request, fail_on, tell, lambda report: show_report(report, arguments))
