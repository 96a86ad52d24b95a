"""Every verdict that mcpver can give. `explain`, the rule reference and a test derive from these."""

from typing import NamedTuple

from mcpver.findings.finding import Level
from mcpver.findings.rules.audit import AUDIT_RULES
from mcpver.findings.rules.breaking import BREAKING_RULES
from mcpver.findings.rules.compatible import COMPATIBLE_RULES
from mcpver.findings.rules.gate import GATE_RULES
from mcpver.findings.rules.lint import LINT_RULES
from mcpver.findings.rules.protocol import PROTOCOL_RULES
from mcpver.findings.rules.replay import REPLAY_RULES
from mcpver.findings.rules.review import REVIEW_RULES
from mcpver.findings.rules.smoke import SMOKE_RULES
from mcpver.support.bump import Bump
from mcpver.support.json_value import JsonObject


class RuleRecord(NamedTuple):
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

RULES: dict[str, RuleRecord] = {
    rule.id: rule
    for rule in (
        *(RuleRecord(row[0], "breaking", "major", *row[1:]) for row in BREAKING_RULES),
        *(RuleRecord(row[0], "review", *row[1:]) for row in REVIEW_RULES),
        *(
            RuleRecord(row[0], "compatible", row[1], row[2], _NOTHING_TO_DO, *row[3:])
            for row in COMPATIBLE_RULES
        ),
        *(RuleRecord(*row) for row in PROTOCOL_RULES),
        *(RuleRecord(*row, "check") for row in GATE_RULES),
        *(RuleRecord(*row, "replay") for row in REPLAY_RULES),
        *(RuleRecord(*row, "smoke") for row in SMOKE_RULES),
        *(RuleRecord(row[0], row[1], "none", *row[2:], "lint") for row in LINT_RULES),
        *(RuleRecord(row[0], row[1], "none", *row[2:], "audit") for row in AUDIT_RULES),
    )
}
