"""The flags that say how to reach a source."""

import re
from argparse import ArgumentTypeError, Namespace
from pathlib import Path

from mcpver.cli.parser import Parser
from mcpver.sources.settings import DEFAULT_TIMEOUT, PATIENT_TIMEOUT, SourceSettings
from mcpver.sources.spec import Source, parse_source
from mcpver.sources.user_settings import resolve_environment, resolve_headers
from mcpver.support.errors import McpverError

HEADER = "'NAME: VALUE'"

_SOURCE_HELP = """\
a SOURCE is one of:
  FILE                          a snapshot, a tools/list result, or an array of tools
  https://HOST/PATH             Streamable HTTP or HTTP+SSE
  'cmd:COMMAND LINE'            a stdio server; the last SOURCE may also be -- COMMAND ARGS
  'npm:PACKAGE@VERSION [ARGS]'  a package; it gets few variables besides --env
  'pypi:PACKAGE==VERSION [ARGS]'
  FILE.tgz, FILE.whl            a packed package
  release:VERSION[/PROFILE]     contracts/VERSION.json
  git:REF:PATH                  a file in git"""
_MAX_TIMEOUT = 86_400


def add_source_options(parser: Parser, example: str, timed: str = "server") -> None:
    """Adds the access flags, and help on how to write a SOURCE."""
    parser.epilog = f"{_SOURCE_HELP}\n\nexample:\n  {example}"
    add_access_options(parser, timed)


def add_access_options(parser: Parser, timed: str = "server") -> None:
    """Adds the flags for credentials and the time limit. `timed` names what `--timeout` applies to."""
    add = parser.add_argument_group("where the server is, and how to reach it").add_argument
    timeout_help = f"for each {timed}; default: {DEFAULT_TIMEOUT}"
    if timed == "server":
        timeout_help += f", or {PATIENT_TIMEOUT} for a package or with --oauth"
    add("--timeout", type=_parse_seconds, metavar="SECONDS", help=timeout_help)
    add("--env", action="append", default=[], metavar="NAME[=VALUE]", help="set, or pass on, a variable")
    add("--header", action="append", default=[], metavar=HEADER, help="${NAME} is read from the environment")
    add("--bearer-env", metavar="NAME", help="send this variable's value as a bearer token")
    add("--oauth", action="store_true", help="sign in with OAuth; needs the oauth extra")
    add(
        "--with",
        action="append",
        default=[],
        dest="requirements",
        metavar="REQUIREMENT",
        help="install beside a pypi: package, as in 'mcp<2'",
    )
    add(
        "--config",
        type=Path,
        metavar="FILE",
        help="the project's mcpver.toml; default: the nearest upward",
    )


def add_transcript_options(
    parser: Parser, purpose: str = "count the recorded calls that each break rejects"
) -> None:
    """Adds the flags that name transcripts of recorded calls."""
    add = parser.add_argument
    add("--transcripts", action="append", default=[], metavar="FILE", help=purpose)
    add("--server-key", metavar="KEY", help="this server's name in transcripts that mix several")


def read_last_source(written: str | None, arguments: Namespace) -> Source:
    """Gives a command's last SOURCE, which is either `written` or the words after `--`."""
    if written and arguments.command:
        raise McpverError("there is one source too many; give either a SOURCE or -- COMMAND ARGS")
    if not written and not arguments.command:
        raise McpverError(
            "a SOURCE is missing; give a file, a URL, npm:PACKAGE, pypi:PACKAGE or -- COMMAND ARGS"
        )
    return parse_source(written or arguments.command)


def read_optional_source(written: str | None, arguments: Namespace) -> Source | None:
    """As `read_last_source`, but gives None if there is neither."""
    return read_last_source(written, arguments) if written or arguments.command else None


def read_source_settings(arguments: Namespace) -> SourceSettings:
    """Gives the settings that the flags of `add_access_options` ask for."""
    return SourceSettings(
        timeout=arguments.timeout,
        headers=resolve_headers(arguments.header, arguments.bearer_env),
        env=resolve_environment(arguments.env),
        oauth=arguments.oauth,
        requirements=tuple(arguments.requirements),
        config=arguments.config,
    )


def _parse_seconds(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text) or not 0 < float(text) <= _MAX_TIMEOUT:
        raise ArgumentTypeError(f"give a number of seconds, above 0 and up to {_MAX_TIMEOUT}")
    return float(text)
