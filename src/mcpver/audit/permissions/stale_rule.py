"""A rule that no longer does what it was written to do."""

from collections.abc import Iterable

from msgspec import Struct

from mcpver.audit.permissions.tool_changes import ToolPair
from mcpver.clients.policy import Decision, PermissionRule
from mcpver.findings.finding import AUDIT_EFFECTS, AuditEffect

# Stands in for a tool's name, to find where a rule's spelling puts it. No client changes these characters.
NAME_PLACEHOLDER = "0tool0"


class StaleRule(Struct, frozen=True):
    """A rule that no longer does, for one tool, what it was written to do."""

    client: str
    rule: PermissionRule
    effect: AuditEffect
    # The tool's name: the old one, where there is one.
    name: str
    pair: ToolPair | None = None
    old_decision: Decision | None = None
    new_decision: Decision | None = None
    # What is wrong, if no pair says it.
    cause: str = ""
    # What to do about it, if that cannot be worked out from a pair.
    advice: str = ""
    # Another predecessor of the same successor, which the client restricts. A grant would undo that.
    restricted_predecessor: str = ""

    @property
    def place(self) -> tuple[str, int]:
        """The rule's file and offset."""
        return self.rule.file.location.label, self.rule.node.start

    @property
    def part(self) -> str:
        """For a tool that was split, the successor that this is about. A rule is stale for each one separately."""
        return self.pair.new.name if self.pair and self.pair.is_split else ""

    @property
    def identity(self) -> tuple[object, ...]:
        """A value that stays the same when an edit moves the rule within its file."""
        rule = self.rule
        return (
            rule.file.location,
            tuple(rule.node.enclosing_keys()),
            rule.entry,
            rule.decision,
            self.name,
            self.part,
            self.effect,
        )


def keep_worst_effects(found: Iterable[StaleRule]) -> list[StaleRule]:
    """Keep the worst effect of each rule on each tool, worst first. A file may count in several policies."""
    kept: dict[tuple[tuple[str, int], str, str], StaleRule] = {}
    for stale in sorted(
        found, key=lambda stale: (AUDIT_EFFECTS.index(stale.effect), stale.place, stale.name)
    ):
        kept.setdefault((stale.place, stale.name, stale.part), stale)
    return list(kept.values())
