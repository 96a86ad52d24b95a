"""`explain`, and the rule reference, both from the rule records."""

import json
import textwrap
from collections.abc import Sequence

from mcpver.model.finding import LEVELS
from mcpver.model.json_value import JsonObject
from mcpver.model.rules import Rule
from mcpver.report.escaping import markdown_text
from mcpver.report.json_report import to_json

_WIDTH = 100
_INTRODUCTION = """\
# Rules

<!-- Written by `mcpver explain --format markdown`. Edit src/mcpver/model/rules instead. -->

Each finding has a rule, and the rule fixes its level and bump. `breaking`: a working caller fails, or
gets something else. `review`: only a person can tell. `compatible`: neither. Each example is a pair of
files that `mcpver diff` takes.
"""


def rules_as_text(rules: Sequence[Rule]) -> str:
    if len(rules) > 1:
        rows = (
            f"{rule.id:<24}{rule.level:<12}{rule.bump:<7}{textwrap.shorten(rule.reason, 66, placeholder='…')}"
            for rule in rules
        )
        return "\n".join(rows) + "\n\nmcpver explain RULE gives the remedy and an example.\n"
    rule = rules[0]
    paragraphs = (
        f"{rule.id}: {rule.level}, needs a {rule.bump} bump",
        textwrap.fill(rule.reason, _WIDTH),
        textwrap.fill(f"Remedy: {rule.remedy}", _WIDTH),
        f"Before: {_example(rule.before)}\nAfter:  {_example(rule.after)}",
    )
    return "\n\n".join(paragraphs) + "\n"


def rules_as_markdown(rules: Sequence[Rule]) -> str:
    if len(rules) == 1:
        return _section(rules[0])
    parts = [_INTRODUCTION]
    for level in LEVELS:
        parts += [f"## {level.capitalize()}\n", *(_section(rule) for rule in rules if rule.level == level)]
    return "\n".join(parts)


def rules_as_json(rules: Sequence[Rule]) -> str:
    return to_json(rules[0]._asdict() if len(rules) == 1 else [rule._asdict() for rule in rules])


def _section(rule: Rule) -> str:
    remedy = f" **Remedy:** {markdown_text(rule.remedy)}" if rule.level != "compatible" else ""
    example = f"```text\nbefore: {_example(rule.before)}\nafter:  {_example(rule.after)}\n```"
    return f"### {rule.id}\n\n{rule.bump.capitalize()}. {markdown_text(rule.reason)}{remedy}\n\n{example}\n"


def _example(contract: JsonObject) -> str:
    return json.dumps(contract)
