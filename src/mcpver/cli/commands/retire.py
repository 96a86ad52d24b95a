"""mcpver retire"""

from argparse import Namespace

from mcpver.app.migrating.retire import Retirement, retire
from mcpver.app.migrating.retire_targets import select_targets
from mcpver.app.project import Project, project_flags
from mcpver.cli.options.project import add_project_options, open_project
from mcpver.cli.options.usage import add_usage_options, read_usage_query
from mcpver.cli.output import say
from mcpver.cli.parser import Parser
from mcpver.cli.serving_steps import update_shipped_files
from mcpver.migrations.declarations import CallableKind, Deprecation
from mcpver.release.gate.migration_findings import describe_migration
from mcpver.support.errors import McpverError


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.add_argument("targets", nargs="*", metavar="TOOL[.PARAM]", help="an old name, or a glob")
    parser.add_argument("--due", action="store_true", help="all whose sunset has been reached")
    parser.add_argument("--prompt", action="store_true", help="it is a prompt, not a tool")
    parser.add_argument(
        "--force",
        action="store_true",
        help="even if it is still used, or too early; for the latter, check wants a waiver",
    )
    add_usage_options(parser)
    add_project_options(parser, "mcpver retire get_parcel")


def run(arguments: Namespace) -> int:
    """Retires the old names, and says what became of each."""
    if not arguments.targets and not arguments.due:
        raise McpverError("name what to retire, or pass --due; see mcpver retire --help")
    project = open_project(arguments)
    kind: CallableKind = "prompt" if arguments.prompt else "tool"
    targets = select_targets(project, arguments.targets, kind, only_due=arguments.due)
    if not targets:
        say("Nothing is due to be retired.")
        return 0
    results = retire(project, targets, read_usage_query(arguments), force=arguments.force)
    for result in results:
        say(*_describe_result(project, result))
    flags = project_flags(project)
    is_any_refused = any(result.too_early_because for result in results)
    if is_any_refused:
        say(f"Until then, watch who still calls it: mcpver usage{flags}")
    retired = [result for result in results if result.entries]
    if retired:
        update_shipped_files(project)
    ended_tools = [r for r in retired if all(isinstance(entry, Deprecation) for entry in r.entries)]
    if len(retired) == len(ended_tools) == 1:
        say(f"Now remove the tool from the server. Next: mcpver check{flags}")
    elif ended_tools:
        names = ", ".join(result.name for result in ended_tools)
        say(f"Now remove from the server: {names}. Next: mcpver check{flags}")
    elif retired:
        say(f"Next: mcpver check{flags}")
    return 1 if is_any_refused else 0


def _describe_result(project: Project, result: Retirement) -> list[str]:
    if result.too_early_because:
        return [
            f"It is too early to retire {result.name}: {result.too_early_because}. In an emergency, pass --force."
        ]
    lines = [f"Retired {result.name} in {project.file.path}. That is a major change."]
    lines += [f"Its {describe_migration(entry)} stays, because {reason}." for entry, reason in result.kept]
    if result.usage:
        lines.append(f"Usage: {result.usage}.")
    return lines
