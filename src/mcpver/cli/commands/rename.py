"""mcpver rename"""

import json
import sys
from argparse import ArgumentTypeError, Namespace
from decimal import Decimal

from mcpver.app.migrating.rename import declare_detected_renames, declare_rename, find_declared_mode
from mcpver.app.project import Project, config_flag, project_flags
from mcpver.cli.options.project import (
    add_project_options,
    add_sunset,
    explain_left_out,
    open_project,
    summarise_migration,
)
from mcpver.cli.output import say, tell
from mcpver.cli.parser import Parser
from mcpver.migrations.declarations import MODES, CallableKind, Mode, NameChange, ParameterChange
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json

_MODES_EXPLAINED = (
    "What should a call by the old name get?",
    "  error    an error that names the new tool",
    "  forward  it is forwarded. That also passes any client's deny rule that names only the new tool",
    "  listed   it is forwarded, and the old name is listed too",
)


def configure(parser: Parser) -> None:
    parser.usage = "%(prog)s [OPTIONS] (OLD NEW | --detected [OLD])"
    add = parser.add_argument
    add("old", nargs="?", metavar="OLD")
    add("new", nargs="?", metavar="NEW", help="to correct an entry, declare it again")
    add(
        "--detected",
        action="store_true",
        help="accept the guesses that are strong and safe, or any guess on OLD",
    )
    add("--param", metavar="TOOL", help="OLD and NEW are parameters of this tool")
    add("--prompt", action="store_true", help="it is a prompt, not a tool")
    add(
        "--mode",
        choices=MODES,
        help="what a call by the old name gets; default: ask, or without a terminal, error",
    )
    add(
        "--map",
        action="append",
        default=[],
        type=_parse_assignment,
        metavar="OLD=NEW",
        help="a parameter that is renamed with it",
    )
    add(
        "--set",
        action="append",
        default=[],
        type=_parse_assignment,
        metavar="NAME=VALUE",
        help="an argument fixed for old callers; JSON, or text",
    )
    add_sunset(parser)
    add_project_options(
        parser, "mcpver rename get_parcel parcel_read --map id=parcel_id --set method=get --mode forward"
    )


def run(arguments: Namespace) -> int:
    if bool(arguments.new) == arguments.detected:
        raise McpverError("give either OLD NEW or --detected; see mcpver rename --help")
    if (arguments.map or arguments.set) and (arguments.param or arguments.detected):
        raise McpverError("--map and --set belong to the rename of one tool; give OLD NEW without --param")
    project = open_project(arguments)
    if arguments.detected:
        result = declare_detected_renames(
            project, arguments.old, lambda: arguments.mode or _ask_mode(), arguments.sunset
        )
    else:
        result = declare_rename(project, _read_entry(project, arguments))
    if not result.entries and not result.left_out:
        say("No undeclared rename was detected.")
        return 0
    if result.entries:
        say(f"Declared in {project.file.path}:", *map(summarise_migration, result.entries))
    for guess in result.left_out:
        say(*explain_left_out(guess, config_flag(project)))
    say(f"Next: mcpver check{project_flags(project)}")
    return 0


def _read_entry(project: Project, arguments: Namespace) -> NameChange | ParameterChange:
    kind: CallableKind = "prompt" if arguments.prompt else "tool"
    old, new = arguments.old, arguments.new
    if arguments.param:
        return ParameterChange(
            arguments.param, old, new, kind, sunset=arguments.sunset, since=arguments.since
        )
    return NameChange(
        old=old,
        new=new,
        mode=arguments.mode or find_declared_mode(project, kind, old) or _ask_mode(),
        kind=kind,
        params=dict(arguments.map),
        constants={name: _parse_json_or_text(text) for name, text in arguments.set},
        sunset=arguments.sunset,
        since=arguments.since,
    )


def _ask_mode() -> Mode:
    if not (sys.stdin and sys.stdin.isatty()):
        return "error"
    for line in _MODES_EXPLAINED:
        tell(line)
    while True:
        tell("Mode [error]:")
        answer = sys.stdin.readline().strip().lower() or "error"
        if mode := next((mode for mode in MODES if mode.startswith(answer)), None):
            return mode


def _parse_assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError("write it as NAME=VALUE")
    return name, value


def _parse_json_or_text(text: str) -> Json:
    try:
        return json.loads(text, parse_float=_parse_exact_float, parse_constant=_parse_exact_float)
    except ValueError:
        return text


def _parse_exact_float(text: str) -> float:
    number = float(text)
    if not Decimal(text).is_finite() or Decimal(repr(number)) != Decimal(text):
        raise McpverError(
            f"TOML cannot hold the number {text} exactly; give fewer digits, or quote it as text"
        )
    return number
