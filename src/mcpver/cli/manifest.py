"""mcpver manifest"""

from argparse import Namespace

from mcpver.cli.output import tell, warn
from mcpver.cli.parser import Parser
from mcpver.cli.project_options import add_pair_options, add_project_options, open_project, step_of_pair
from mcpver.cli.reports import add_output, put
from mcpver.gate.steps import with_guesses_accepted
from mcpver.model.errors import McpverError
from mcpver.model.json_value import listing
from mcpver.model.migration import MODES
from mcpver.workflows.manifest import encoded, manifest_between, project_manifest


def configure(parser: Parser) -> None:
    parser.add_format("json")
    add_output(parser)
    add_pair_options(parser)
    parser.add_argument("--accept", action="store_true", help="with --from: take the guessed renames in")
    parser.add_argument(
        "--mode", choices=MODES, default="error", help="of the accepted renames; default: error"
    )
    add_project_options(parser, "mcpver manifest -o src/parcels/manifest.json")


def run(arguments: Namespace) -> int:
    if step := step_of_pair(arguments):
        if arguments.accept:
            step = with_guesses_accepted(step, arguments.mode)
        if guesses := [
            r.old for r in step.comparison.renames if r.kind in ("tool", "prompt") and not r.declared
        ]:
            warn([f"left out the guessed renames of {listing(guesses)}; see mcpver diff, then pass --accept"])
        manifest = manifest_between(arguments.name or step.new.contract.name, step)
    elif arguments.accept:
        raise McpverError("--accept goes with --from and --to; in a project, run mcpver rename --detected")
    else:
        manifest = project_manifest(open_project(arguments))
    put(encoded(manifest).decode(), arguments.output)
    if arguments.output != "-":
        tell(f"Wrote {arguments.output}")
    return 0
