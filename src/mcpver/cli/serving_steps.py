"""Follows a change to the migrations: rewrites the shim, and says what the server lacks to serve them."""

from collections.abc import Callable, Sequence
from pathlib import Path

from mcpver.app.project import Project, config_flag, project_flags
from mcpver.app.wiring.after_declaring import find_missing_wiring, rewrite_shim, rewrite_stale_shim
from mcpver.app.wiring.lines import describe_steps
from mcpver.cli.output import say, warn
from mcpver.migrations.declarations import Migration
from mcpver.support.errors import McpverError


def prepare_serving(project: Project, declared: Sequence[Migration]) -> None:
    """Rewrites the shim, and prints any lines that the entries which were just `declared` need."""
    if not declared:
        # An earlier run may have been killed after it wrote its entries.
        update_shim(project, rewrite_stale_shim)
        return
    update_shim(project)
    if wiring := find_missing_wiring(project, declared):
        proxy = f"mcpver proxy{config_flag(project)}"
        say(f"So far, old calls work only behind {proxy}. To serve them from the server itself:")
        say(*describe_steps(wiring, project.file.path))


def update_shim(project: Project, rewrite: Callable[[Project], Path | None] = rewrite_shim) -> None:
    """Rewrites the shim, if one is set. A failure is only a warning, because mcpver.toml is written already."""
    try:
        if path := rewrite(project):
            say(f"Wrote {path} again. If the server has a build step, run it.")
    except McpverError as error:
        command = f"mcpver shim{project_flags(project)}"
        warn([f"the shim is now out of date; run {command} once this is fixed: {error.message}"])
