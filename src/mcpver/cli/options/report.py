"""The flags that choose a report's format, and its output."""

import os
import sys
from argparse import ArgumentTypeError, Namespace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcpver.cli.output import emit
from mcpver.cli.parser import Parser
from mcpver.storage.files import write_atomically
from mcpver.support.errors import McpverError

if TYPE_CHECKING:
    from mcpver.findings.finding import Finding
    from mcpver.render.report import LocateFinding, Report
    from mcpver.sources.spec import Source

# Each format's module in mcpver.report, which has render_FORMAT.
_MODULES = {"markdown": "markdown", "json": "json_report", "sarif": "ci", "junit": "ci", "github": "ci"}
FORMATS = ("text", *_MODULES)
_NARROWEST = 60


def add_report_options(parser: Parser) -> None:
    parser.add_format(*FORMATS)
    add = parser.add_argument
    add(
        "--write",
        action="append",
        default=[],
        type=_target,
        metavar="FORMAT=FILE",
        help="also write a report here",
    )
    add("-v", "--verbose", action="store_true", help="show every name, witness and edited word")


def add_fail_on(parser: Parser, default: str) -> None:
    help_text = f"what exits 1; default: {default}. Undecided counts as breaking"
    parser.add_argument("--fail-on", choices=("breaking", "review", "never"), default=default, help=help_text)


def show_report(report: "Report", arguments: Namespace) -> int:
    """Gives the exit code."""
    for name, path in arguments.write:
        write_output(_render(report, name, arguments.verbose, on_terminal=False), path)
    emit(
        _render(
            report, arguments.format, arguments.verbose, on_terminal=bool(sys.stdout and sys.stdout.isatty())
        )
    )
    return int(bool(report.failing))


def make_locator(source: "Source") -> "LocateFinding | None":
    """Findings are shown in the file that was read, or in the script that was run."""
    words = [source.target] if source.kind == "file" else source.arguments[:3] if source.kind == "cmd" else []
    path = next((Path(word) for word in words if os.path.isfile(word)), None)
    if path is None:
        return None

    def locate(finding: "Finding") -> tuple[str, int]:
        from mcpver.storage.repository_paths import line_of_name, path_in_repository

        return path_in_repository(path), line_of_name(path, finding.name)

    return locate


def add_output(parser: Parser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="default: stdout")


def write_output(text: str, output: str) -> None:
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


def _render(report: "Report", name: str, verbose: bool, *, on_terminal: bool) -> str:
    if name in ("sarif", "github"):
        report = _place_in_repository(report)
    if name != "text":
        text: str = getattr(import_module(f"mcpver.report.{_MODULES[name]}"), f"render_{name}")(report)
        return text
    from mcpver.render.text import TextLayout, render_text

    if not on_terminal:
        return render_text(report, TextLayout(verbose=verbose))
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    # The old console of Windows would print the codes as they are.
    colour = colour and (
        os.name != "nt" or not os.environ.keys().isdisjoint({"WT_SESSION", "TERM", "TERM_PROGRAM"})
    )
    width = max(os.get_terminal_size().columns or TextLayout().width, _NARROWEST)
    return render_text(report, TextLayout(width, colour, verbose))


def _place_in_repository(report: "Report") -> "Report":
    """Make a report name files as GitHub does: from the top of the repository."""
    from mcpver.storage.repository_paths import choose_default_file, resolve_path

    return replace(report, resolve_path=resolve_path, default_file=choose_default_file(report.sources))


def _target(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if name not in FORMATS or not path:
        raise ArgumentTypeError(f"write it as FORMAT=FILE, with one of {', '.join(FORMATS)}")
    return name, path
