"""Writes the output of `explain`, and the rule reference, from the rule records."""

import json
import re
import textwrap
from collections.abc import Sequence

from mcpver.findings.finding import LEVELS
from mcpver.findings.rules import RuleRecord
from mcpver.render.escaping import markdown_text
from mcpver.render.json_report import to_json
from mcpver.support.json_value import JsonObject

_WIDTH = 100
_INTRODUCTION = """\
# Rules

<!-- Written by scripts/generate.py. Edit src/mcpver/findings/rules instead. -->

This page lists every rule, with its reason, its remedy and an example. Each finding has a rule, which
determines its level and bump. The level `breaking` means that a working caller fails or gets something
else, `review` means that only a person can tell, and `compatible` means that callers keep working.

The first three sections have the rules of `mcpver diff`. Each example there is a pair of files that it
can compare.
"""


_OTHER_COMMANDS = {
    "check": "In these examples `before` is the last release, and the other keys are those of `mcpver.toml`.",
    "replay": "In these examples `before` has what a tool returned in recorded calls, and `after` what it returns now.",
    "smoke": "In these examples `case` is an entry of the prompts file.",
    "lint": "In these examples `before` has the finding, and `after` does not.",
    "audit": "In these examples `permissions` are those of Claude Code for the server `shop`, and `text` is a README.",
    "status": "In these examples `before` is what was locked, and `after` what the server offers now.",
}


def rules_as_text(rules: Sequence[RuleRecord]) -> str:
    """Describe one rule in full, or list several with a line for each."""
    if len(rules) > 1:
        rows = (
            f"{rule.id:<24}{rule.level:<12}{rule.bump:<7}{textwrap.shorten(rule.reason, 66, placeholder='…')}"
            for rule in rules
        )
        return "\n".join(rows) + "\n\nmcpver explain RULE gives the remedy and an example.\n"
    rule = rules[0]
    consequence = f"needs a {rule.bump} bump" if rule.bump != "none" else f"from mcpver {rule.command}"
    paragraphs = (
        f"{rule.id}: {rule.level}, {consequence}",
        textwrap.fill(rule.reason, _WIDTH),
        textwrap.fill(f"Remedy: {rule.remedy}", _WIDTH),
        f"Before: {_format_example(rule.before)}\nAfter:  {_format_example(rule.after)}",
    )
    return "\n\n".join(paragraphs) + "\n"


def rules_as_markdown(rules: Sequence[RuleRecord]) -> str:
    """Write the section of one rule, or the whole rule reference."""
    if len(rules) == 1:
        return _render_markdown_section(rules[0])
    parts = [_INTRODUCTION]
    for level in LEVELS:
        chosen = [rule for rule in rules if (rule.command, rule.level) == ("diff", level)]
        parts += [f"## {level.capitalize()}\n", *map(_render_markdown_section, chosen)]
    for command, introduction in _OTHER_COMMANDS.items():
        parts += [
            f"## {command.capitalize()}\n\n{introduction}\n",
            *(_render_markdown_section(rule) for rule in rules if rule.command == command),
        ]
    return "\n".join(parts)


def rules_as_json(rules: Sequence[RuleRecord]) -> str:
    """Write one rule as an object, or several as a list."""
    return to_json(rules[0]._asdict() if len(rules) == 1 else [rule._asdict() for rule in rules])


def _render_markdown_section(rule: RuleRecord) -> str:
    has_remedy = rule.level != "compatible" or rule.command in ("lint", "audit")
    remedy = f" **Remedy:** {markdown_text(rule.remedy)}" if has_remedy else ""
    labels: list[str] = []
    if rule.command != "diff":
        labels.append(rule.level)
    if rule.bump != "none":
        labels.append(rule.bump)
    example = f"```text\nbefore: {_format_example(rule.before)}\nafter:  {_format_example(rule.after)}\n```"
    return f"### {rule.id}\n\n{', '.join(labels).capitalize()}. {markdown_text(rule.reason)}{remedy}\n\n{example}\n"


def _format_example(contract: JsonObject) -> str:
    # An example of a text that is too long need not be shown whole.
    return re.sub(r'(?<=": ")([^"]{60})[^"]{100,}', r"\1…", json.dumps(contract))
