"""mcpver notify"""

from argparse import Namespace

import msgspec

from mcpver.app.project import Project
from mcpver.app.publishing.notify import Delivery, notify, remind, reminders, unreachable
from mcpver.app.publishing.transitions import for_stable_users, latest_stamp, recorded_steps
from mcpver.app.usage import report_project_usage
from mcpver.cli.options.project import add_project_options, open_project
from mcpver.cli.options.usage import add_usage_options, read_usage_query
from mcpver.cli.output import emit, say, warn
from mcpver.cli.parser import Parser
from mcpver.release.history.notes import build_notes
from mcpver.release.history.notes_formats import notes_as_markdown
from mcpver.render.escaping import printable
from mcpver.render.json_report import to_json
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import join_names
from mcpver.usage.report import reminder_as_text


def configure(parser: Parser) -> None:
    parser.add_argument("version", nargs="?", metavar="VERSION", help="default: the last release")
    parser.add_argument("--send", action="store_true", help="without this it only previews")
    parser.add_argument(
        "--still-using",
        action="store_true",
        help="remind just those who still call an old name, of their own calls",
    )
    add_usage_options(parser)
    parser.add_format("text", "json")
    add_project_options(parser, "mcpver notify --send")


def run(arguments: Namespace) -> int:
    project = open_project(arguments)
    about, preview, deliveries = (_reminders if arguments.still_using else _release)(project, arguments)
    if arguments.format == "json":
        emit(to_json({"format": 1, **about, "deliveries": msgspec.to_builtins(deliveries)}))
    else:
        emit("" if arguments.send else preview)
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


def _release(project: Project, arguments: Namespace) -> tuple[JsonObject, str, list[Delivery]]:
    [step] = recorded_steps(project, [latest_stamp(project, arguments.version)])
    step = for_stable_users(project, step)
    notes = build_notes(step, project.config.server.name, project.published(step))
    deliveries = list(notify(project, notes, send=arguments.send))
    return {"version": notes.version}, f"{notes_as_markdown(notes)}\n", deliveries


def _reminders(project: Project, arguments: Namespace) -> tuple[JsonObject, str, list[Delivery]]:
    if arguments.version:
        raise McpverError("a reminder is about every old name that is still called; leave VERSION out")
    report = report_project_usage(project, read_usage_query(arguments))
    if not report.tools:
        raise McpverError(
            f"no calls were counted in {report.source}, so nobody can be picked; pass --usage-db or --prometheus"
        )
    messages, others = reminders(project, report), unreachable(project, report)
    if others:
        warn([f"no webhook has these callers of old names: {join_names(others)}"])
    preview = "".join(f"To {printable(name)}:\n{reminder_as_text(m)}\n\n" for name, m in messages.items())
    deliveries = list(remind(project, messages, send=arguments.send))
    return (
        {"unreachable": others},
        preview or "No integrator with a webhook still calls an old name.\n",
        deliveries,
    )
