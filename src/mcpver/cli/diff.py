"""mcpver diff"""

import os
import sys
from argparse import Namespace

from msgspec.structs import replace

from mcpver.cli.output import emit, warn
from mcpver.cli.parser import Parser
from mcpver.cli.source_options import (
    HEADER,
    add_source_options,
    announce,
    last_source,
    settings_from,
)
from mcpver.cli.start_up import import_engine
from mcpver.model.errors import McpverError
from mcpver.model.finding import Comparison
from mcpver.sources.spec import parse_source
from mcpver.workflows.contracts import diff

_NARROWEST = 60


def configure(parser: Parser) -> None:
    parser.usage = "%(prog)s [OPTIONS] OLD (NEW | -- COMMAND ARGS)"
    add = parser.add_argument
    add("old", metavar="OLD", help="the SOURCE that callers know")
    add("new", metavar="NEW", nargs="?", help="the SOURCE that they are about to meet")
    parser.add_format()
    levels = ("breaking", "review", "never")
    add(
        "--fail-on",
        choices=levels,
        default="breaking",
        help="what exits 1; default: breaking, which includes undecided",
    )
    add(
        "--open-enum",
        action="append",
        default=[],
        metavar="TOOL/PATH",
        help="a glob for output enums that may grow",
    )
    add("-v", "--verbose", action="store_true", help="show every name, witness and edited word")
    add_source_options(parser, "mcpver diff v1.json 'cmd:python server.py'")
    add("--old-header", action="append", default=[], metavar=HEADER, help="as --header, for OLD alone")
    add("--new-header", action="append", default=[], metavar=HEADER, help="as --header, for NEW alone")


def run(arguments: Namespace) -> int:
    old, new = parse_source(arguments.old), last_source(arguments.new, arguments)
    origins = {source.origin for source in (old, new) if source.kind == "url"}
    if len(origins) > 1 and (arguments.header or arguments.bearer_env):
        raise McpverError(
            "the two URLs have different origins, and a header may go to only one; use --old-header and --new-header"
        )
    announce(old, new)
    import_engine()
    old_settings, new_settings = (
        settings_from(arguments, own) for own in (arguments.old_header, arguments.new_header)
    )
    comparison, warnings = diff(old, old_settings, new, new_settings, arguments.open_enum)
    warn(warnings)
    emit(_render(comparison, old.label, new.label, arguments))
    return int(comparison.fails(arguments.fail_on))


def _render(comparison: Comparison, old: str, new: str, arguments: Namespace) -> str:
    if arguments.format == "json":
        from mcpver.report.json_report import render_json

        return render_json(comparison)
    if arguments.format == "markdown":
        from mcpver.report.markdown import render_markdown

        return render_markdown(comparison, old, new)
    from mcpver.report.text import Layout, render_text

    layout = Layout(verbose=arguments.verbose)
    if sys.stdout.isatty():
        colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        layout = replace(
            layout, width=max(os.get_terminal_size().columns or layout.width, _NARROWEST), colour=colour
        )
    return render_text(comparison, old, new, layout)
