"""Every verdict that mcpver can give. `explain`, the rule reference and a test derive from these."""

from typing import NamedTuple

from mcpver.findings.finding import Level
from mcpver.findings.rules.audit import AUDIT
from mcpver.findings.rules.breaking import BREAKING
from mcpver.findings.rules.compatible import COMPATIBLE
from mcpver.findings.rules.gate import GATE
from mcpver.findings.rules.lint import LINT
from mcpver.findings.rules.protocol import PROTOCOL
from mcpver.findings.rules.replay import REPLAY
from mcpver.findings.rules.review import REVIEW
from mcpver.findings.rules.smoke import SMOKE
from mcpver.support.bump import Bump
from mcpver.support.json_value import JsonObject


class Rule(NamedTuple):
    """For `diff` and `check`, going from `before` to `after` gives this rule. `lint` finds it only in `before`."""

    id: str
    level: Level
    bump: Bump
    reason: str
    remedy: str
    before: JsonObject
    after: JsonObject
    command: str = "diff"


_NOTHING_TO_DO = "Nothing to do."

RULES: dict[str, Rule] = {
    rule.id: rule
    for rule in (
        *(Rule(row[0], "breaking", "major", *row[1:]) for row in BREAKING),
        *(Rule(row[0], "review", *row[1:]) for row in REVIEW),
        *(Rule(row[0], "compatible", row[1], row[2], _NOTHING_TO_DO, *row[3:]) for row in COMPATIBLE),
        *(Rule(*row) for row in PROTOCOL),
        *(Rule(*row, "check") for row in GATE),
        *(Rule(*row, "replay") for row in REPLAY),
        *(Rule(*row, "smoke") for row in SMOKE),
        *(Rule(row[0], row[1], "none", *row[2:], "lint") for row in LINT),
        *(Rule(row[0], row[1], "none", *row[2:], "audit") for row in AUDIT),
    )
}
