"""The `lint` command, which finds the designs in one server that break easily."""

from argparse import Namespace

from mcpver.app.lint import capture_for_lint, lint_project
from mcpver.cli.options.project import open_project
from mcpver.cli.options.report import add_fail_on, add_report_options
from mcpver.cli.options.source import (
    add_source_options,
    read_optional_source,
    read_source_settings,
)
from mcpver.cli.output import warn
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import make_locator, show_report
from mcpver.clients.limits import DEFAULT_CLIENTS, LIMIT_PROFILES
from mcpver.config.tables import LintConfig
from mcpver.lint.contracts import DEFAULT_TOKEN_BUDGET, lint_contract
from mcpver.lint.report import build_lint_report
from mcpver.sources.opening import read_source


def configure(parser: Parser) -> None:
    """Add the arguments of `lint`."""
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help="default: the project's server")
    add(
        "--disable",
        action="extend",
        default=[],
        type=_split_names,
        metavar="RULE",
        help="turn rules off, by id",
    )
    others = ", ".join(client for client in LIMIT_PROFILES if client not in DEFAULT_CLIENTS)
    add(
        "--client",
        action="extend",
        default=[],
        type=_split_names,
        help=f"default: {', '.join(DEFAULT_CLIENTS)}. Also: {others}",
    )
    add(
        "--token-budget",
        type=int,
        metavar="N",
        help=f"for the whole tool list; default: {DEFAULT_TOKEN_BUDGET}",
    )
    add("--server", metavar="KEY", help="the name that users give it in their clients; default: its own")
    add_fail_on(parser, "review")
    add_report_options(parser)
    add_source_options(parser, "mcpver lint --client anthropic,openai-strict -- python server.py")
    parser.set_defaults(baseline=None)


def run(arguments: Namespace) -> int:
    """Lint the given source, or else the project's server, and give the exit code."""
    given = LintConfig(
        disable=tuple(arguments.disable), clients=tuple(arguments.client), token_budget=arguments.token_budget
    )
    source = read_optional_source(arguments.source, arguments)
    if source and source.kind != "release" and not arguments.config:
        contract = read_source(source, read_source_settings(arguments))
        result = lint_contract(contract, arguments.server or contract.likely_key, given)
        label, locate = source.label, make_locator(source)
    else:
        project = open_project(arguments)
        contract = capture_for_lint(project)
        result = lint_project(project, contract, given, arguments.server)
        label, locate = project.config.server.name, project.locate
    warn(contract.warnings)
    return show_report(
        build_lint_report(result.comparison, label, result.allow_rules, arguments.fail_on, locate), arguments
    )


def _split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
