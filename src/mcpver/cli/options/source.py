"""The flags that say how to reach a source."""

import os
import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path

from mcpver.cli.output import progress
from mcpver.cli.parser import Parser
from mcpver.sources.settings import DEFAULT_TIMEOUT, PATIENT_TIMEOUT, SourceSettings
from mcpver.sources.spec import Source, parse_source
from mcpver.support.errors import McpverError

HEADER = "'NAME: VALUE'"

_SOURCES = """\
a SOURCE is one of:
  FILE                          a snapshot, a tools/list result, or an array of tools
  https://HOST/PATH             Streamable HTTP or HTTP+SSE
  'cmd:COMMAND LINE'            a stdio server; the last SOURCE may also be -- COMMAND ARGS
  'npm:PACKAGE@VERSION [ARGS]'  a package; it gets few variables besides --env
  'pypi:PACKAGE==VERSION [ARGS]'
  release:VERSION               contracts/VERSION.json
  git:REF:PATH                  a file in git"""
# $NAME without braces counts only as a word of its own, because a password may have a $ in it.
_BARE_VARIABLE = r"(?<![^\s=:])\$([A-Z_][A-Z0-9_]*)(?![^\s;,:])"
_MAX_TIMEOUT = 86_400


def add_source_options(parser: Parser, example: str, timed: str = "server") -> None:
    parser.epilog = f"{_SOURCES}\n\nexample:\n  {example}"
    add_access_options(parser, timed)


def add_access_options(parser: Parser, timed: str = "server") -> None:
    add = parser.add_argument_group("where the server is, and how to reach it").add_argument
    patience = f"for each {timed}; default: {DEFAULT_TIMEOUT}"
    patience += f", or {PATIENT_TIMEOUT} for a package or with --oauth" * (timed == "server")
    add("--timeout", type=_seconds, metavar="SECONDS", help=patience)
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
    add = parser.add_argument
    add("--transcripts", action="append", default=[], metavar="FILE", help=purpose)
    add("--server-key", metavar="KEY", help="this server's name in transcripts that mix several")


def read_last_source(written: str | None, arguments: Namespace) -> Source:
    if written and arguments.command:
        raise McpverError("there is one source too many; give either a SOURCE or -- COMMAND ARGS")
    if not written and not arguments.command:
        raise McpverError(
            "a SOURCE is missing; give a file, a URL, npm:PACKAGE, pypi:PACKAGE or -- COMMAND ARGS"
        )
    return parse_source(written or arguments.command)


def read_source_settings(arguments: Namespace, more_headers: Sequence[str] = ()) -> SourceSettings:
    headers = {}
    if arguments.bearer_env:
        headers["authorization"] = f"Bearer {_variable(arguments.bearer_env, '--bearer-env').strip()}"
    headers.update(map(_header, (*arguments.header, *more_headers)))
    env = dict(map(_assignment, arguments.env))
    return SourceSettings(
        timeout=arguments.timeout,
        env=env,
        headers=headers,
        oauth=arguments.oauth,
        requirements=tuple(arguments.requirements),
        config=arguments.config,
    )


def announce_installs(*sources: Source) -> None:
    if slow := [source.label for source in sources if source.kind in ("npm", "pypi")]:
        progress(f"Installing and starting {' and '.join(slow)}")


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text) or not 0 < float(text) <= _MAX_TIMEOUT:
        raise ArgumentTypeError(f"give a number of seconds, above 0 and up to {_MAX_TIMEOUT}")
    return float(text)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name:
        raise McpverError("--env needs a name; write it as NAME=VALUE, or NAME to pass a variable on")
    return name, value if equals or os.environ.get(name) == "" else _variable(name, "--env")


def split_header(text: str) -> tuple[str, str]:
    """Split a header into its name and value, with each variable written as ${NAME}."""
    match = re.fullmatch(r"\s*([^\s:=]+)\s*[:=](.*)", text, re.DOTALL)
    if not match:
        raise McpverError("a header has no name; write it as 'Name: value'")
    return match[1], re.sub(_BARE_VARIABLE, r"${\1}", match[2].strip())


def _header(text: str) -> tuple[str, str]:
    name, value = split_header(text)
    expanded = re.sub(r"\$\{(\w+)\}", lambda found: _variable(found[1], "a header"), value)
    return name.lower(), expanded.strip()


def _variable(name: str, user: str) -> str:
    if not os.environ.get(name):
        from mcpver.support.secrets.launch_credentials import find_in_setting

        # What is not spelled like a variable may be the secret itself, given by mistake.
        is_a_name = re.fullmatch(r"[A-Z_][A-Z0-9_]*", name) and not any(find_in_setting("", name))
        shown = f"the variable {name}" if is_a_name else "a variable"
        raise McpverError(f"{user} names {shown}, which is not set; export it first")
    return os.environ[name]
