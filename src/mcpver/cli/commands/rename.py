"""mcpver rename"""

from argparse import Namespace

from msgspec.structs import replace

from mcpver.app.migrating.detected_renames import declare_detected_renames
from mcpver.app.migrating.entries import Declaration
from mcpver.app.migrating.rename import (
    declare_removal,
    declare_rename,
    find_declared_mode,
)
from mcpver.app.project import Project, config_flag, project_flags
from mcpver.cli.migration_summary import MODES_EXPLAINED, describe_declaration
from mcpver.cli.options.project import (
    add_project_options,
    add_sunset,
    open_project,
)
from mcpver.cli.options.values import parse_assignment, parse_json_or_text
from mcpver.cli.output import ask_on_stderr, can_ask, say, tell
from mcpver.cli.parser import Parser
from mcpver.cli.serving_steps import prepare_serving
from mcpver.migrations.declarations import MODES, CallableKind, Mode, NameChange, ParameterChange, Removal
from mcpver.release.gate.guesses import DoubtfulGuess
from mcpver.release.gate.migration_findings import declaring_command
from mcpver.support.errors import McpverError


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.usage = "%(prog)s [OPTIONS] (OLD NEW | OLD --removed | --detected [OLD])"
    add = parser.add_argument
    add("old", nargs="?", metavar="OLD", help="with one * in OLD and in NEW, a whole family: '*' 'jira_*'")
    add("new", nargs="?", metavar="NEW", help="to replace an entry, declare it again")
    add(
        "--detected",
        action="store_true",
        help="accept the guesses that are strong and safe, or any guess on OLD",
    )
    add("--removed", action="store_true", help="OLD has no successor, whatever the guess says")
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
        type=parse_assignment,
        metavar="OLD=NEW",
        help="a parameter that is renamed with it; '*=arguments.*' moves them all",
    )
    add(
        "--set",
        action="append",
        default=[],
        type=parse_assignment,
        metavar="NAME=VALUE",
        help="an argument fixed for old callers; JSON, or text",
    )
    add(
        "--when",
        action="append",
        default=[],
        type=parse_assignment,
        metavar="NAME=VALUE",
        help="the argument that selects this branch of a split; JSON, or text",
    )
    add_sunset(parser)
    add_project_options(
        parser, "mcpver rename get_parcel parcel_read --map id=parcel_id --set method=get --mode forward"
    )


def run(arguments: Namespace) -> int:
    """Declares the renames, and says which."""
    _refuse_conflicting_flags(arguments)
    project = open_project(arguments)
    if arguments.detected:
        return _run_detected(project, arguments)
    kind: CallableKind = "prompt" if arguments.prompt else "tool"
    if arguments.removed:
        declaration = declare_removal(project, Removal(arguments.old, kind, since=arguments.since))
    else:
        entry = _read_entry(project, arguments, kind)
        declaration = declare_rename(project, entry, only_dates=_gives_only_dates(arguments))
    say(*describe_declaration(project, declaration))
    prepare_serving(project, declaration.entries)
    say(f"Next: mcpver check{project_flags(project)}")
    return 0


def _refuse_conflicting_flags(arguments: Namespace) -> None:
    forms = [form for form in (arguments.new, arguments.detected, arguments.removed) if form]
    if len(forms) != 1 or (arguments.removed and not arguments.old):
        raise McpverError(
            "give either OLD NEW or --detected, or else OLD --removed; see mcpver rename --help"
        )
    if (arguments.map or arguments.set or arguments.when) and (arguments.param or not arguments.new):
        raise McpverError(
            "--when, --map and --set belong to the rename of one tool; give OLD NEW without --param"
        )
    if arguments.detected and (arguments.param or arguments.since):
        raise McpverError("--param and --since belong to one rename; give OLD NEW without --detected")
    if arguments.param and "=" in arguments.param:
        raise McpverError(
            "--param takes a tool's name; to rename a parameter with its tool, use --map OLD=NEW"
        )
    if arguments.removed and arguments.param:
        raise McpverError(
            "--removed is for a tool or a prompt; for a parameter, use mcpver convert TOOL.PARAM --drop"
        )
    if arguments.removed and (arguments.mode or arguments.sunset):
        raise McpverError("a removal serves no calls, so it takes neither --mode nor --sunset")


def _gives_only_dates(arguments: Namespace) -> bool:
    has_dates = bool(arguments.sunset or arguments.since)
    return has_dates and not (arguments.mode or arguments.map or arguments.set)


def _run_detected(project: Project, arguments: Namespace) -> int:
    result = declare_detected_renames(
        project, arguments.old, lambda: arguments.mode or _ask_mode(), arguments.sunset
    )
    if not result.entries and not result.left_out:
        say("No undeclared rename was detected.")
        prepare_serving(project, ())
        return 0
    if result.entries:
        say(*describe_declaration(project, Declaration(result.entries, [])))
    for guess in result.left_out:
        say(*_explain_left_out(guess, config_flag(project)))
    prepare_serving(project, result.entries)
    say(f"Next: mcpver check{project_flags(project)}")
    return 0


def _read_entry(project: Project, arguments: Namespace, kind: CallableKind) -> NameChange | ParameterChange:
    old, new = arguments.old, arguments.new
    if arguments.param:
        return ParameterChange(
            arguments.param, old, new, kind, sunset=arguments.sunset, since=arguments.since
        )
    entry = NameChange(
        old=old,
        new=new,
        mode="error",
        kind=kind,
        params=dict(arguments.map),
        constants={name: parse_json_or_text(text) for name, text in arguments.set},
        when={name: parse_json_or_text(text) for name, text in arguments.when},
        sunset=arguments.sunset,
        since=arguments.since,
    )
    return replace(entry, mode=arguments.mode or find_declared_mode(project, entry) or _ask_mode())


def _ask_mode() -> Mode:
    if not can_ask():
        return "error"
    for line in MODES_EXPLAINED:
        tell(line)
    while True:
        answer = ask_on_stderr("Mode [error]:").lower() or "error"
        if mode := next((mode for mode in MODES if mode.startswith(answer)), None):
            return mode


def _explain_left_out(guess: DoubtfulGuess, flags: str) -> list[str]:
    """Says why a guess was not accepted, and gives the commands that declare it."""
    commands = map(declaring_command, guess.list_entries("error"))
    return [
        f"Left out {guess.subject}, because {guess.reason}. If it is right, declare it:",
        *(f"  {command}{flags}" for command in commands),
    ]
