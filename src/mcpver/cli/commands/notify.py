"""mcpver notify"""

from argparse import Namespace
from typing import NamedTuple

import msgspec

from mcpver.app.project import Project
from mcpver.app.publishing.notify import Delivery, announce_release, remind_callers
from mcpver.cli.options.project import add_project_options, open_project
from mcpver.cli.options.usage import add_usage_options, read_usage_query
from mcpver.cli.output import emit, say, warn
from mcpver.cli.parser import Parser
from mcpver.release.history.notes_formats import notes_as_markdown
from mcpver.render.escaping import printable
from mcpver.render.json_report import to_json
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import join_names
from mcpver.usage.report import reminder_as_text


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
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


class _NotifyOutput(NamedTuple):
    deliveries: list[Delivery]
    # The messages, for people to read before they are sent.
    preview: str
    # More keys for the JSON report.
    extra: JsonObject


def run(arguments: Namespace) -> int:
    """Previews or sends the messages, and says what became of each."""
    project = open_project(arguments)
    output = _remind(project, arguments) if arguments.still_using else _announce(project, arguments)
    deliveries = output.deliveries
    if arguments.format == "json":
        emit(to_json({"format": 1, **output.extra, "deliveries": msgspec.to_builtins(deliveries)}))
    elif arguments.send:
        say(*map(_describe_delivery, deliveries))
        if any(delivery.state == "sent" for delivery in deliveries):
            say(f"Commit {project.store.folder / 'notified'}, so that nobody is told twice.")
    else:
        emit(output.preview)
        say(*map(_describe_delivery, deliveries), "Nothing was sent. To send it, add --send.")
    if failed := sum(delivery.state == "failed" for delivery in deliveries):
        raise McpverError(
            f"{failed} of {len(deliveries)} webhooks failed; run it again to send only what is missing"
        )
    return 0


def _announce(project: Project, arguments: Namespace) -> _NotifyOutput:
    notes, deliveries = announce_release(project, arguments.version, send=arguments.send)
    return _NotifyOutput(deliveries, f"{notes_as_markdown(notes)}\n", {"version": notes.version})


def _remind(project: Project, arguments: Namespace) -> _NotifyOutput:
    if arguments.version:
        raise McpverError("a reminder is about every old name that is still called; leave VERSION out")
    result = remind_callers(project, read_usage_query(arguments), send=arguments.send)
    if result.unreachable:
        warn([f"no webhook has these callers of old names: {join_names(result.unreachable)}"])
    previews = [
        f"To {printable(name)}:\n{reminder_as_text(message)}\n\n" for name, message in result.messages.items()
    ]
    preview = "".join(previews) or "No integrator with a webhook still calls an old name.\n"
    return _NotifyOutput(result.deliveries, preview, {"unreachable": result.unreachable})


def _describe_delivery(delivery: Delivery) -> str:
    text = f"{delivery.webhook}: {delivery.state}"
    return f"{text} ({delivery.detail})" if delivery.detail else text
