"""mcpver init"""

import shlex
from argparse import Namespace

from mcpver.app.releasing.init import ServerAccess, init
from mcpver.app.wiring.lines import describe_steps
from mcpver.cli.options.source import (
    add_source_options,
    read_last_source,
    read_source_settings,
)
from mcpver.cli.output import say
from mcpver.cli.parser import Parser
from mcpver.sources.user_settings import split_header
from mcpver.support.phrasing import plural
from mcpver.support.version import Version


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.usage = "%(prog)s [OPTIONS] (SOURCE | -- COMMAND ARGS)"
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="the server, as it was last released")
    parser.add_argument("--version", metavar="V", help="its version; default: what the project declares")
    parser.add_argument("--name", help="default: what the server calls itself")
    add_source_options(parser, "mcpver init -- python server.py")


def run(arguments: Namespace) -> int:
    """Sets the project up, and says what was written."""
    source = read_last_source(arguments.source, arguments)
    settings = read_source_settings(arguments)
    version = Version.parse(arguments.version) if arguments.version else None
    result = init(source, settings, _read_access(arguments), name=arguments.name, version=version)
    tools = plural(len(result.release.contract.tools), "tool")
    say(f"Wrote {result.config_path}, and {result.release_path} with {tools}.", *result.notes)
    if result.variables:
        say(f"It holds no secrets, and reads {', '.join(result.variables)} from the environment.")
    flag = f" --config {shlex.quote(str(result.config_path))}" if arguments.config else ""
    say(f"Commit both, and run this in CI: mcpver check{flag}")
    if result.shim:
        say("To keep old names working in the server itself, add the shim, now or at the first rename:")
        say(*describe_steps(result.shim))
    return 0


def _read_access(arguments: Namespace) -> ServerAccess:
    env: dict[str, str | None] = {}
    for text in arguments.env:
        name, equals, value = text.partition("=")
        env[name] = value if equals else None
    return ServerAccess(
        env=env,
        headers=dict(map(split_header, arguments.header)),
        bearer_env=arguments.bearer_env,
        oauth=arguments.oauth,
        timeout=arguments.timeout,
    )
