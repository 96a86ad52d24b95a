"""mcpver notify"""

from argparse import Namespace

import msgspec

from mcpver.cli.output import emit, say
from mcpver.cli.parser import Parser
from mcpver.cli.project_options import add_project_options, open_project
from mcpver.model.errors import McpverError
from mcpver.report.json_report import to_json
from mcpver.report.notes import notes_on
from mcpver.report.notes_formats import notes_as_markdown
from mcpver.workflows.notify import notify
from mcpver.workflows.steps import for_stable_users, latest_stamp, recorded_steps


def configure(parser: Parser) -> None:
    parser.add_argument("version", nargs="?", metavar="VERSION", help="default: the last release")
    parser.add_argument("--send", action="store_true", help="without this it only previews")
    parser.add_format("text", "json")
    add_project_options(parser, "mcpver notify --send")


def run(arguments: Namespace) -> int:
    project = open_project(arguments)
    [step] = recorded_steps(project, [latest_stamp(project, arguments.version)])
    step = for_stable_users(project, step)
    notes = notes_on(step, project.config.server.name, project.published(step))
    deliveries = list(notify(project, notes, send=arguments.send))
    if arguments.format == "json":
        emit(to_json({"format": 1, "version": notes.version, "deliveries": msgspec.to_builtins(deliveries)}))
    else:
        emit("" if arguments.send else f"{notes_as_markdown(notes)}\n")
        say(*(f"{d.webhook}: {d.state}" + (f" ({d.detail})" if d.detail else "") for d in deliveries))
        if not arguments.send:
            say("Nothing was sent. To send it, add --send.")
        elif any(delivery.state == "sent" for delivery in deliveries):
            say(f"Commit {project.contracts.folder / 'notified'}, so that nobody is told twice.")
    if failed := sum(delivery.state == "failed" for delivery in deliveries):
        raise McpverError(
            f"{failed} of {len(deliveries)} webhooks failed; run it again to send only what is missing"
        )
    return 0
