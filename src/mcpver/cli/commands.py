"""The commands."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import click

from mcpver.cli.output import emit, format_option, progress, tell
from mcpver.cli.source_options import SOURCES, settings_from, source_options
from mcpver.model.contract import SECTIONS, Contract
from mcpver.model.errors import McpverError
from mcpver.model.finding import Comparison, FailOn
from mcpver.model.release import __version__
from mcpver.sources.opening import read_source
from mcpver.sources.spec import Source, parse_source
from mcpver.store import snapshots
from mcpver.workflows.contracts import compare, read_both, save

_COMMAND = "mcpver.command"


class _TakesACommand(click.Command):
    """Keeps the words after `--` apart: they are a server's command line, not a SOURCE."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta[_COMMAND] = args[split + 1 :]
        return super().parse_args(ctx, args[:split])


def _one_source(written: str | None) -> Source:
    command = click.get_current_context().meta[_COMMAND]
    if bool(written) == bool(command):
        raise click.UsageError(
            "give a SOURCE or -- COMMAND ARGS, but not both" if command else "a SOURCE is missing"
        )
    return parse_source(written or command)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, "--version", prog_name="mcpver")
def cli() -> None:
    """Let an MCP server change without silently breaking its users.

    Exit 0: nothing to act on. Exit 1: findings. Exit 2: could not check.
    """


@cli.command(
    cls=_TakesACommand, epilog=f"{SOURCES}\n\nExample: mcpver snapshot -o v1.json -- python server.py"
)
@click.argument("source", required=False)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: stdout.")
@source_options
def snapshot(source: str | None, output: Path | None, **flags: Any) -> int:
    """Capture the contract of SOURCE, or of -- COMMAND ARGS. Calls no tool."""
    server = _one_source(source)
    _announce(server)
    contract = read_source(server, settings_from(flags))
    _warn(contract)
    if output is None or str(output) == "-":
        emit(snapshots.dump(contract).decode())
        return 0
    save(contract, output)
    counts = ((section.kind, len(contract.definitions(section) or ())) for section in SECTIONS)
    held = ", ".join(
        f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts if count or kind == "tool"
    )
    tell(f"Wrote {output}: {held}")
    return 0


@cli.command(cls=_TakesACommand, epilog=f"{SOURCES}\n\nExample: mcpver diff v1.json 'cmd:python server.py'")
@click.argument("old")
@click.argument("new", required=False)
@format_option
@click.option(
    "--fail-on",
    type=click.Choice(["breaking", "review", "never"]),
    default="breaking",
    show_default=True,
    help="The level that exits 1. What is undecided counts as breaking.",
)
@click.option(
    "--open-enum", multiple=True, metavar="TOOL/PATH", help="A glob for output enums that may gain values."
)
@click.option("-v", "--verbose", is_flag=True, help="List every name, patch-level change and edited word.")
@source_options
@click.option("--old-header", multiple=True, metavar="'NAME: VALUE'", help="As --header, for OLD alone.")
@click.option("--new-header", multiple=True, metavar="'NAME: VALUE'", help="As --header, for NEW alone.")
def diff(old: str, new: str | None, output_format: str, fail_on: FailOn, verbose: bool, **flags: Any) -> int:
    """Say what a caller of the SOURCE OLD meets in the SOURCE NEW, with proof."""
    sources = parse_source(old), _one_source(new)
    origins = {source.origin for source in sources if source.kind == "url"}
    if len(origins) > 1 and (flags["header"] or flags["bearer_env"]):
        raise McpverError(
            "the two URLs have different origins, and a header may go to only one; use --old-header and --new-header"
        )
    _announce(*sources)
    contracts = read_both(
        sources[0],
        settings_from(flags, flags["old_header"]),
        sources[1],
        settings_from(flags, flags["new_header"]),
    )
    _warn(*contracts)
    comparison = compare(*contracts, open_enums=flags["open_enum"])
    emit(_render(comparison, sources[0].label, sources[1].label, output_format, verbose))
    return int(comparison.fails(fail_on))


@cli.command(epilog="Example: mcpver explain input-narrowed")
@click.argument("rule", required=False)
@format_option
def explain(rule: str | None, output_format: str) -> int:
    """Give the reason, remedy and example of RULE, or list the rules."""
    from difflib import get_close_matches

    from mcpver.model.rules import RULES
    from mcpver.report.rule_reference import rules_as_json, rules_as_markdown, rules_as_text

    if rule is not None and rule not in RULES:
        guess = "".join(f"did you mean {close}? " for close in get_close_matches(rule, RULES, 1))
        raise McpverError(f"there is no rule {rule}; {guess}mcpver explain lists them")
    render = {"text": rules_as_text, "markdown": rules_as_markdown, "json": rules_as_json}[output_format]
    emit(render([RULES[rule]] if rule else list(RULES.values())))
    return 0


def _announce(*sources: Source) -> None:
    if slow := [source.label for source in sources if source.kind in ("npm", "pypi")]:
        progress(f"Installing and starting {' and '.join(slow)}")


def _warn(*contracts: Contract) -> None:
    for warning in dict.fromkeys(warning for contract in contracts for warning in contract.warnings):
        tell(f"warning: {warning}")


def _render(comparison: Comparison, old: str, new: str, output_format: str, verbose: bool) -> str:
    if output_format == "json":
        from mcpver.report.json_report import render_json

        return render_json(comparison)
    if output_format == "markdown":
        from mcpver.report.markdown import render_markdown

        return render_markdown(comparison, old, new)
    from mcpver.report.text import Layout, render_text

    layout = Layout(verbose=verbose)
    if sys.stdout.isatty():
        colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        layout = Layout(max(shutil.get_terminal_size().columns, 60), colour, verbose)
    return render_text(comparison, old, new, layout)
