"""Every rule that a finding can name. `mcpver explain` and the rule reference are made from these.

To add a rule, add a `RuleRecord` to the module for its command. The rules of `diff` are split by level.
"""

from mcpver.findings.rules.audit import AUDIT_RULES
from mcpver.findings.rules.breaking import BREAKING_RULES
from mcpver.findings.rules.compatible import COMPATIBLE_RULES
from mcpver.findings.rules.gate import GATE_RULES
from mcpver.findings.rules.lint import LINT_RULES
from mcpver.findings.rules.profiles import PROFILE_RULES
from mcpver.findings.rules.protocol import PROTOCOL_RULES
from mcpver.findings.rules.record import RuleRecord
from mcpver.findings.rules.replay import REPLAY_RULES
from mcpver.findings.rules.review import REVIEW_RULES
from mcpver.findings.rules.smoke import SMOKE_RULES
from mcpver.findings.rules.status import STATUS_RULES

__all__ = ["RULES", "RuleRecord"]

RULES: dict[str, RuleRecord] = {
    rule.id: rule
    for rule in (
        *BREAKING_RULES,
        *REVIEW_RULES,
        *COMPATIBLE_RULES,
        *PROTOCOL_RULES,
        *GATE_RULES,
        *PROFILE_RULES,
        *REPLAY_RULES,
        *SMOKE_RULES,
        *LINT_RULES,
        *AUDIT_RULES,
        *STATUS_RULES,
    )
}
