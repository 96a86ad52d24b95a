"""`mcpver guard`: its flags."""

from argparse import Namespace
from pathlib import Path

from mcpver.app.guard import GuardRequest, run_guard
from mcpver.cli.options.serving import add_listener_options, prepare_for_long_run, read_listener
from mcpver.cli.options.source import add_source_options, read_last_source, read_source_settings
from mcpver.cli.output import tell
from mcpver.cli.parser import Parser
from mcpver.clients.guard_command import WAS_OPTION


def configure(parser: Parser) -> None:
    """Declares the command's flags."""
    parser.usage = "%(prog)s --server KEY [OPTIONS] (SOURCE | -- COMMAND ARGS)"
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help="the server")
    add("--server", required=True, metavar="KEY", help="the server's key in the lock")
    add("--lock", type=Path, metavar="FILE", help="default: your own lock, never the working folder's")
    add(WAS_OPTION, metavar="FORM", help="what mcpver lock --unwrap restores; the guard ignores it")
    add("--strict", action="store_true", help="hold every change, also a harmless one")
    add_listener_options(parser.add_argument_group("over HTTP").add_argument)
    add_source_options(parser, "mcpver guard --server git --lock mcpver.lock -- uvx mcp-server-git")


def run(arguments: Namespace) -> int:
    """Runs the guard that the flags describe."""
    request = GuardRequest(
        server_key=arguments.server,
        source=read_last_source(arguments.source, arguments),
        settings=read_source_settings(arguments),
        lock=arguments.lock,
        is_strict=arguments.strict,
        listener=read_listener(arguments),
    )
    prepare_for_long_run()
    run_guard(request, tell)
    return 0
