"""Renders a report in the chosen formats, and writes it to stdout or to files."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcpver.cli.output import emit
from mcpver.storage.files import write_atomically
from mcpver.support.errors import McpverError

if TYPE_CHECKING:
    from mcpver.findings.finding import Finding
    from mcpver.render.report import LocateFinding, Report
    from mcpver.render.text import TextLayout
    from mcpver.sources.spec import Source

_MIN_WIDTH = 60


def show_report(report: "Report", arguments: Namespace) -> int:
    """Print a report, write the files that --write asks for, and give the exit code."""
    for name, path in arguments.write:
        write_output(_render_report(report, name, arguments.verbose, on_terminal=False), path)
    on_terminal = sys.stdout is not None and sys.stdout.isatty()
    emit(_render_report(report, arguments.format, arguments.verbose, on_terminal=on_terminal))
    return 1 if report.failing else 0


def make_locator(source: "Source") -> "LocateFinding | None":
    """Make the function that shows a finding in the file that was read, or the script that was run."""
    path = _find_source_file(source)
    if path is None:
        return None

    def locate(finding: "Finding") -> tuple[str, int]:
        from mcpver.storage.repository_paths import line_of_name, path_in_repository

        return path_in_repository(path), line_of_name(path, finding.name)

    return locate


def _find_source_file(source: "Source") -> Path | None:
    if source.kind == "file":
        candidates = [source.target]
    elif source.kind == "cmd":
        # The script is among the first words, as in `uv run server.py`.
        candidates = list(source.arguments[:3])
    else:
        return None
    return next((Path(word) for word in candidates if os.path.isfile(word)), None)


def write_output(text: str, output: str) -> None:
    """Write to a file, or to stdout for "-". It never overwrites a release or mcpver.toml."""
    if output.endswith(("/", os.sep)):
        raise McpverError(f"{output} is a folder; give -o the name of a file")
    path = Path(os.path.realpath(output))
    is_release = path.parent.name == "contracts" and (path.parent.parent / "mcpver.toml").exists()
    if output == "-":
        emit(text)
    elif path.exists() and (is_release or path.name == "mcpver.toml"):
        raise McpverError(
            f"{output} is part of a project's record, and is never overwritten; name another file"
        )
    else:
        write_atomically(Path(output), text.encode())


def _render_report(report: "Report", format_name: str, verbose: bool, *, on_terminal: bool) -> str:
    # Only the chosen renderer is imported, which keeps start-up fast.
    if format_name == "text":
        return _render_text(report, verbose, on_terminal=on_terminal)
    if format_name == "markdown":
        from mcpver.render.markdown import render_markdown

        return render_markdown(report)
    if format_name == "html":
        from mcpver.render.html.report_page import render_html

        return render_html(report)
    if format_name == "json":
        from mcpver.render.json_report import render_json

        return render_json(report)
    from mcpver.render.ci import render_github, render_junit, render_sarif

    if format_name == "junit":
        return render_junit(report)
    report = _place_in_repository(report)
    return render_sarif(report) if format_name == "sarif" else render_github(report)


def _render_text(report: "Report", verbose: bool, *, on_terminal: bool) -> str:
    from mcpver.render.text import TextLayout, render_text

    return render_text(
        report, choose_text_layout(verbose=verbose) if on_terminal else TextLayout(verbose=verbose)
    )


def choose_text_layout(*, verbose: bool) -> "TextLayout":
    """Give the width and the colours for text on stdout."""
    from mcpver.render.text import TextLayout

    if sys.stdout is None or not sys.stdout.isatty():
        return TextLayout(verbose=verbose)
    width = max(os.get_terminal_size().columns or TextLayout().width, _MIN_WIDTH)
    return TextLayout(width, _can_show_colour(), verbose)


def _can_show_colour() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    # The old console of Windows, which sets none of these, would print the codes as they are.
    return os.name != "nt" or any(name in os.environ for name in ("WT_SESSION", "TERM", "TERM_PROGRAM"))


def _place_in_repository(report: "Report") -> "Report":
    """Make a report name files as GitHub does: from the top of the repository."""
    from mcpver.storage.repository_paths import choose_default_file, resolve_path

    return replace(report, resolve_path=resolve_path, default_file=choose_default_file(report.sources))
