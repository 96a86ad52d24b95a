"""The flags that say how to reach a source."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from mcpver.model.errors import McpverError
from mcpver.sources.settings import DEFAULT_TIMEOUT, PATIENT_TIMEOUT, Settings

Command = TypeVar("Command", bound=Callable[..., Any])

SOURCES = """\
\b
A SOURCE is one of:
  FILE                          a snapshot, a tools/list result, or an array of tools
  https://HOST/PATH             Streamable HTTP or HTTP+SSE
  'cmd:COMMAND LINE'            a stdio server
  'npm:PACKAGE@VERSION [ARGS]'  'pypi:PACKAGE==VERSION [ARGS]'
  release:VERSION               contracts/VERSION.json
  git:REF:PATH                  a file in git"""

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$([A-Z_][A-Z0-9_]*)\b")


def source_options(command: Command) -> Command:
    options = (
        click.option(
            "--timeout",
            type=click.FloatRange(0, 86_400, min_open=True),
            metavar="SECONDS",
            help=f"For each live source. Default: {DEFAULT_TIMEOUT}, or {PATIENT_TIMEOUT} for a package or with --oauth.",
        ),
        click.option(
            "--env", multiple=True, metavar="NAME[=VALUE]", help="Set, or pass on, a variable for the server."
        ),
        click.option(
            "--header",
            multiple=True,
            metavar="'NAME: VALUE'",
            help="Send a header. ${NAME} is read from the environment.",
        ),
        click.option("--bearer-env", metavar="NAME", help="Send this variable's value as a bearer token."),
        click.option("--oauth", is_flag=True, help="Sign in with OAuth. Needs the oauth extra."),
        click.option(
            "--config",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            help="The mcpver.toml for release: sources. Default: the nearest one upward.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def settings_from(flags: dict[str, Any], more_headers: Sequence[str] = ()) -> Settings:
    headers = (
        {"authorization": f"Bearer {_variable(flags['bearer_env'], '--bearer-env').strip()}"}
        if flags["bearer_env"]
        else {}
    )
    headers.update(map(_header, (*flags["header"], *more_headers)))
    env = dict(map(_assignment, flags["env"]))
    return Settings(
        timeout=flags["timeout"], env=env, headers=headers, oauth=flags["oauth"], config=flags["config"]
    )


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name:
        raise McpverError("--env needs a name; write it as NAME=VALUE, or NAME to pass a variable on")
    return name, value if equals else _variable(name, "--env")


def _header(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"\s*([^\s:=]+)\s*[:=](.*)", text, re.DOTALL)
    if not match:
        raise McpverError("a header has no name; write it as 'Name: value'")
    value = _VARIABLE.sub(lambda found: _variable(found[1] or found[2], "a header"), match[2])
    return match[1].lower(), value.strip()


def _variable(name: str, user: str) -> str:
    if not os.environ.get(name):
        # What is not spelled like a variable may be the secret itself, given by mistake.
        shown = f"the variable {name}" if re.fullmatch(r"[A-Z_][A-Z0-9_]*", name) else "a variable"
        raise McpverError(f"{user} names {shown}, which is not set; export it first")
    return os.environ[name]
