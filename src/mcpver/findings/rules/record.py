"""The form in which every rule is written down."""

from typing import NamedTuple

from mcpver.findings.finding import Level
from mcpver.support.bump import Bump
from mcpver.support.json_value import JsonObject

NOTHING_TO_DO = "Nothing to do."


class RuleRecord(NamedTuple):
    """One kind of finding: how serious it is, why it matters, what to do about it, and an example."""

    id: str
    level: Level
    # The smallest version bump that covers such a finding.
    bump: Bump
    reason: str
    remedy: str
    # An example, which the tests run: going from `before` to `after` gives a finding of this rule.
    # Where a command's examples take another form, the module of its rules says so.
    before: JsonObject
    after: JsonObject
    # The command that reports it.
    command: str = "diff"
