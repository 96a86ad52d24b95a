"""The `explain` command, which describes one rule or lists them all."""

from argparse import Namespace

from mcpver.cli.output import emit
from mcpver.cli.parser import Parser
from mcpver.findings.rules import RULES
from mcpver.render.rule_reference import rules_as_json, rules_as_markdown, rules_as_text
from mcpver.support.errors import McpverError, did_you_mean


def configure(parser: Parser) -> None:
    """Add the arguments of `explain`."""
    parser.add_argument("rule", nargs="?", metavar="RULE", help="the id in a report's brackets")
    parser.add_format("text", "markdown", "json")
    parser.epilog = "example:\n  mcpver explain input-narrowed"


def run(arguments: Namespace) -> int:
    """Print the chosen rule, or every rule."""
    rule = arguments.rule
    if rule is not None and rule not in RULES:
        raise McpverError(
            f"there is no rule {rule}{did_you_mean(rule, RULES) or '; mcpver explain lists them'}"
        )
    render = {"text": rules_as_text, "markdown": rules_as_markdown, "json": rules_as_json}[arguments.format]
    emit(render([RULES[rule]] if rule else list(RULES.values())))
    return 0
