"""mcpver init"""

import re
from argparse import Namespace

from mcpver.app.releasing.release import init
from mcpver.cli.options.source import (
    add_source_options,
    announce_installs,
    read_last_source,
    read_source_settings,
)
from mcpver.cli.output import say
from mcpver.cli.parser import Parser
from mcpver.config.tables import ServerConfig
from mcpver.sources.user_settings import split_header
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import plural
from mcpver.support.secrets.launch_credentials import REFERENCE, find_in_setting
from mcpver.support.version import Version


def configure(parser: Parser) -> None:
    parser.usage = "%(prog)s [OPTIONS] (SOURCE | -- COMMAND ARGS)"
    parser.add_argument("source", nargs="?", metavar="SOURCE", help="the server, as it was last released")
    parser.add_argument("--version", metavar="V", help="its version; default: what the project declares")
    parser.add_argument("--name", help="default: what the server calls itself")
    add_source_options(parser, "mcpver init -- python server.py")


def run(arguments: Namespace) -> int:
    source, settings = read_last_source(arguments.source, arguments), read_source_settings(arguments)
    announce_installs(source)
    access = _access(arguments)
    outcome = init(source, settings, access, Version.parse(arguments.version) if arguments.version else None)
    assert outcome.release
    config, release = outcome.files
    tools = len(outcome.release.contract.tools)
    variables = sorted(
        {
            name
            for text in (*access.env.values(), *access.headers.values())
            for name in REFERENCE.findall(text)
        }
    )
    say(
        f"Wrote {config}, and {release} with {plural(tools, 'tool')}.",
        *outcome.notes,
        *[f"It holds no secrets, and reads {', '.join(variables)} from the environment."] * bool(variables),
        "Commit both, and run this in CI: mcpver check" + (f" --config {config}" if arguments.config else ""),
    )
    return 0


def _access(arguments: Namespace) -> ServerConfig:
    """The flags as mcpver.toml keeps them: with a variable in place of whatever may be secret."""
    env = {}
    for name, equals, value in (text.partition("=") for text in arguments.env):
        is_public = equals and not any(find_in_setting(name, value))
        if not re.fullmatch(r"[\w.-]+" if is_public else r"\w+", name) or any(find_in_setting("", name)):
            raise McpverError("--env has no valid name; write NAME=VALUE, with letters, digits and _ in NAME")
        env[name] = value if is_public else f"${{{name}}}"
    headers = {"Authorization": f"Bearer ${{{arguments.bearer_env}}}"} if arguments.bearer_env else {}
    for name, value in map(split_header, arguments.header):
        variable = re.sub(r"[^A-Z0-9]", "_", name.upper())
        headers[name] = f"${{{variable}}}" if any(find_in_setting(name, value)) else value
    return ServerConfig(
        name=arguments.name or "", env=env, headers=headers, oauth=arguments.oauth, timeout=arguments.timeout
    )
