"""mcpver shim"""

from argparse import Namespace
from pathlib import Path

from mcpver.app.publishing.shim import add_shim, write_manifest_shim, write_project_shim
from mcpver.app.wiring.lines import describe_steps
from mcpver.cli.options.project import add_project_options, open_project
from mcpver.cli.output import tell, tell_on_terminal
from mcpver.cli.parser import Parser


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="a .ts or .js file; default: server.shim")
    add("--manifest", type=Path, metavar="FILE", help="the migrations, in place of mcpver.toml")
    add_project_options(parser, "mcpver shim")


def run(arguments: Namespace) -> int:
    """Writes the shim of the project, or of a manifest."""
    if arguments.manifest:
        path = write_manifest_shim(arguments.manifest, arguments.output)
    else:
        project = open_project(arguments)
        if not arguments.output and not project.shim_path and (wiring := add_shim(project)):
            tell(f"Wrote {project.folder / wiring.file}, and set server.shim in {project.file.path}.")
            for line in describe_steps(wiring):
                tell(line)
            return 0
        path = write_project_shim(project, arguments.output)
    tell(f"Wrote {path}")
    if arguments.output:
        tell_on_terminal(
            "To serve it, import withMigrations from that file: server.connect(withMigrations(transport))"
        )
    return 0
