"""Shows on a terminal how far the reading of several servers has come."""

from mcpver.app.source_reading import ReadingProgress
from mcpver.cli.output import progress
from mcpver.support.phrasing import join_names, plural


def show_reading_progress(state: ReadingProgress) -> None:
    """Writes a line when the servers start, and one for each that is done."""
    if not state.done:
        progress(f"Starting {plural(state.total, 'server')}")
        return
    names = join_names(list(dict.fromkeys(state.names)))
    progress(f"[{state.done}/{state.total}] {names}{' failed' if state.has_failed else ''}")
