"""mcpver convert"""

from argparse import Namespace
from typing import get_args

from msgspec import UNSET

from mcpver.app.migrating.convert import declare_conversion, split_target
from mcpver.app.migrating.detected_conversions import declare_detected_conversions
from mcpver.app.migrating.entries import Declaration
from mcpver.app.project import Project, config_flag, project_flags
from mcpver.cli.migration_summary import describe_declaration
from mcpver.cli.options.project import add_project_options, add_sunset, open_project
from mcpver.cli.options.values import parse_json_or_text, parse_scale, parse_value_changes
from mcpver.cli.output import say
from mcpver.cli.parser import Parser
from mcpver.cli.serving_steps import prepare_serving
from mcpver.migrations.declarations import CallableKind, Cast, Conversion, target_of
from mcpver.release.gate.migration_findings import declaring_command
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names

_FLAGS_OF_ONE_CONVERSION = (
    "to",
    "values",
    "cast",
    "separator",
    "unit",
    "scale",
    "default",
    "copy",
    "drop",
    "since",
)


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.usage = "%(prog)s [OPTIONS] (TOOL.PARAM | --detected [TOOL[.PARAM]])"
    add = parser.add_argument
    add(
        "target",
        nargs="?",
        metavar="TOOL.PARAM",
        help="the old name and path; to replace an entry, declare it again",
    )
    add("--detected", action="store_true", help="accept the conversions that the definitions prove")
    add("--result", action="store_true", help="the path is in the result, not in the arguments")
    add("--prompt", action="store_true", help="it is a prompt, not a tool")
    add("--to", metavar="PATH", help="the new path, if the value moves")
    add(
        "--values",
        action="extend",
        type=parse_value_changes,
        metavar="OLD=NEW",
        help="replace a value, or with OLD alone omit it; JSON, or text; repeatable",
    )
    add("--cast", choices=get_args(Cast), metavar="CAST", help=f"one of: {', '.join(get_args(Cast))}")
    add("--separator", metavar="TEXT", help="for join and split; default: a comma")
    add("--unit", choices=("s", "ms"), help="for to-unix and from-unix; default: s")
    add("--scale", type=parse_scale, metavar="FACTOR", help="multiply the old value by this")
    add("--default", metavar="VALUE", help="supply this where the value is missing; JSON, or text")
    add("--copy", metavar="PATH", help="supply the value at this old path where it is missing")
    add("--drop", action="store_true", default=None, help="omit the value")
    add_sunset(parser)
    add_project_options(parser, "mcpver convert search.timeout_seconds --to timeout_ms --scale 1000")


def run(arguments: Namespace) -> int:
    """Declares the conversions, and says which."""
    if not arguments.target and not arguments.detected:
        raise McpverError("give either TOOL.PARAM or --detected; see mcpver convert --help")
    given = [name for name in _FLAGS_OF_ONE_CONVERSION if getattr(arguments, name) is not None]
    if arguments.detected and given:
        raise McpverError(f"--{given[0]} belongs to one conversion; give TOOL.PARAM without --detected")
    project = open_project(arguments)
    if arguments.detected:
        return _run_detected(project, arguments)
    declaration = declare_conversion(project, _read_entry(project, arguments))
    say(*describe_declaration(project, declaration))
    prepare_serving(project, declaration.entries)
    say(f"Next: mcpver check{project_flags(project)}")
    return 0


def _run_detected(project: Project, arguments: Namespace) -> int:
    result = declare_detected_conversions(project, arguments.target, arguments.sunset)
    if result.entries:
        say(*describe_declaration(project, Declaration(result.entries, [])))
    elif not result.proposed:
        say("No undeclared conversion was detected.")
    for found in result.proposed:
        say(
            f"Left out a conversion of {target_of(found.entry)}, because {found.doubt}. If it is right, declare it:",
            f"  {declaring_command(found.entry)}{config_flag(project)}",
        )
    prepare_serving(project, result.entries)
    if result.undeclared_renames:
        names = join_names(result.undeclared_renames)
        say(
            f"The conversions of {names} can be detected after: mcpver rename --detected{project_flags(project)}"
        )
    elif result.entries or result.proposed:
        say(f"Next: mcpver check{project_flags(project)}")
    return 0


def _read_entry(project: Project, arguments: Namespace) -> Conversion:
    kind: CallableKind = "prompt" if arguments.prompt else "tool"
    tool, path = split_target(project, arguments.target, kind, in_result=arguments.result)
    return Conversion(
        tool=tool,
        param=None if arguments.result else path,
        result=path if arguments.result else None,
        to=arguments.to,
        kind=kind,
        values=tuple(arguments.values or ()),
        cast=arguments.cast,
        scale=arguments.scale,
        default=UNSET if arguments.default is None else parse_json_or_text(arguments.default),
        copy=arguments.copy,
        drop=bool(arguments.drop),
        separator=arguments.separator,
        unit=arguments.unit,
        sunset=arguments.sunset,
        since=arguments.since,
    )
