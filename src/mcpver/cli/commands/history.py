"""mcpver history"""

from argparse import Namespace

from mcpver.app.publishing.history import history_of_project, history_of_sources
from mcpver.cli.options.project import open_project
from mcpver.cli.options.report import add_output
from mcpver.cli.options.source import add_source_options, read_source_settings
from mcpver.cli.output import tell
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import write_output
from mcpver.release.history.timeline import (
    timeline_as_json,
    timeline_as_markdown,
    timeline_as_text,
)
from mcpver.release.history.timeline_page import timeline_as_html
from mcpver.sources.spec import parse_source

_RENDERERS = {
    "text": timeline_as_text,
    "markdown": timeline_as_markdown,
    "json": timeline_as_json,
    "html": timeline_as_html,
}


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    add = parser.add_argument
    add("sources", nargs="*", metavar="SOURCE", help="oldest first; default: the project's releases")
    add("--format", choices=_RENDERERS, help="default: text, or html for -o FILE.html")
    add("--tool", default="*", metavar="GLOB", help="only these tools")
    add("--baseline", metavar="VERSION", help="only this release, and those that it descends from")
    add("--name", help="with SOURCEs: the server's name; default: what it calls itself")
    add_output(parser)
    add_source_options(parser, "mcpver history -o history.html")
    parser.set_defaults(source=None)


def run(arguments: Namespace) -> int:
    """Prints the history of the tools."""
    sources = [parse_source(source) for source in (*arguments.sources, arguments.command) if source]
    if sources:
        timeline = history_of_sources(
            sources, read_source_settings(arguments), arguments.name, arguments.tool
        )
    else:
        timeline = history_of_project(open_project(arguments), arguments.tool)
    default_format = "html" if arguments.output.endswith(".html") else "text"
    render = _RENDERERS[arguments.format or default_format]
    write_output(render(timeline), arguments.output)
    if arguments.output != "-":
        tell(f"Wrote {arguments.output}")
    return 0
