"""mcpver notes"""

from argparse import Namespace

from mcpver.app.publishing.transitions import (
    for_stable_users,
    latest_stamp,
    project_of,
    recorded_steps,
    steps_of_sources,
    unreleased_step,
)
from mcpver.cli.options.project import add_pair_options, add_project_options, open_project, parse_source_pair
from mcpver.cli.options.report import add_output, write_output
from mcpver.cli.options.source import read_source_settings
from mcpver.cli.output import progress, tell
from mcpver.cli.parser import Parser
from mcpver.release.history.notes import ReleaseNotes, build_notes
from mcpver.release.history.notes_formats import notes_as_json, notes_as_markdown, notes_as_text
from mcpver.render.json_report import to_json


def configure(parser: Parser) -> None:
    parser.add_argument(
        "version", nargs="?", metavar="VERSION", help="default: what is unreleased, or else the last release"
    )
    parser.add_argument("--all", action="store_true", help="every release, newest first")
    parser.add_format("markdown", "text", "json")
    add_output(parser)
    add_pair_options(parser)
    add_project_options(
        parser, "mcpver notes --from npm:@playwright/mcp@0.0.56 --to npm:@playwright/mcp@0.0.75"
    )


def run(arguments: Namespace) -> int:
    found = _notes(arguments)
    if arguments.format == "json":
        write_output(
            to_json(list(map(notes_as_json, found)) if arguments.all else notes_as_json(found[0])),
            arguments.output,
        )
    else:
        render = notes_as_text if arguments.format == "text" else notes_as_markdown
        write_output("\n".join(map(render, found)), arguments.output)
    if arguments.output != "-":
        tell(f"Wrote {arguments.output}")
    if not arguments.old:
        progress("Publish this with the release. To post it to your integrators' webhooks: mcpver notify")
    return 0


def _notes(arguments: Namespace) -> list[ReleaseNotes]:
    if pair := parse_source_pair(arguments):
        old, new = pair
        settings = read_source_settings(arguments)
        between, owner = steps_of_sources(pair, settings)[-1], project_of(new, settings)
        # The label of a command or a URL leaves out what may be secret, and so cannot be run.
        labels = (
            (old.label, new.label) if {old.kind, new.kind}.isdisjoint({"cmd", "url", "release"}) else None
        )
        name = arguments.name or (owner.config.server.name if owner else between.new.contract.likely_key)
        return [build_notes(between, name, owner.published(between) if owner else labels)]
    project = open_project(arguments)
    if not (arguments.all or arguments.version) and project.has_server and (step := unreleased_step(project)):
        steps = [step]
    else:
        last = latest_stamp(project, arguments.version)
        steps = list(recorded_steps(project, project.lineage.in_order() if arguments.all else [last]))
    steps = [for_stable_users(project, step) for step in reversed(steps)]
    return [build_notes(step, project.config.server.name, project.published(step)) for step in steps]
