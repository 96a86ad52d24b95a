"""Follows a change to the migrations: rewrites the shim or manifest, and says what the server lacks to serve them."""

import shlex
from collections.abc import Sequence

from mcpver.app.project import Project, config_flag, project_flags
from mcpver.app.wiring.after_declaring import find_missing_wiring, list_shipped_files, rewrite_shipped_file
from mcpver.app.wiring.lines import describe_steps
from mcpver.cli.output import say, warn
from mcpver.migrations.declarations import Migration
from mcpver.support.errors import McpverError


def prepare_serving(project: Project, declared: Sequence[Migration]) -> None:
    """Rewrites the shipped files, and prints any lines that the entries which were just `declared` need."""
    # Even with no entries, because an earlier run may have been killed after it wrote its own.
    update_shipped_files(project)
    if wiring := find_missing_wiring(project, declared):
        proxy = f"mcpver proxy{config_flag(project)}"
        say(f"So far, old calls work only behind {proxy}. To serve them from the server itself:")
        say(*describe_steps(wiring))


def update_shipped_files(project: Project) -> None:
    """Rewrites the shim and the manifest. A failure is only a warning, because mcpver.toml is written already."""
    next_step = (
        "Deploy it with the server."
        if project.config.server.url
        else "If the server has a build step, run it."
    )
    for path in list_shipped_files(project):
        try:
            if rewrite_shipped_file(project, path):
                say(f"Wrote {path} again. {next_step}")
        except McpverError as error:
            noun, output = (
                ("shim", "") if path == project.shim_path else ("manifest", f" -o {shlex.quote(str(path))}")
            )
            command = f"mcpver {noun}{output}{project_flags(project)}"
            warn([f"the {noun} is now out of date; run {command} once this is fixed: {error.message}"])
