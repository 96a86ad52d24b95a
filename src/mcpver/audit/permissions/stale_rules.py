"""Compares the decisions about each old tool and its successor, and finds the rules that cause a difference."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from mcpver.audit.permissions.tool_changes import ToolChanges, ToolPair
from mcpver.clients.policy import (
    ClientTool,
    Decision,
    PermissionRule,
    PermissionVerdict,
    Policy,
    group_tools_by_rule,
)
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
    # What is wrong, if there is no pair to say it.
    cause: str = ""
    # The rule matches nothing in either version, perhaps because it names a tool of an earlier one.
    may_name_earlier_tool: bool = False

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


class _Blame(NamedTuple):
    rules: list[PermissionRule]
    effect: AuditEffect


def find_stale_rules(client: str, policy: Policy, changes: ToolChanges) -> list[StaleRule]:
    """Find the stale rules of one policy."""
    if not policy.rules:
        return []
    check = _PolicyCheck(client, policy, changes)
    changed = list(check.find_changed_decisions())
    return [*changed, *check.find_rules_allowing_added_tools(), *check.find_dead_rules(changed)]


def keep_worst_effects(found: Iterable[StaleRule]) -> list[StaleRule]:
    """Keep the worst effect of each rule on each tool, worst first. A file may count in several policies."""
    kept: dict[tuple[tuple[str, int], str, str], StaleRule] = {}
    for stale in sorted(
        found, key=lambda stale: (AUDIT_EFFECTS.index(stale.effect), stale.place, stale.name)
    ):
        kept.setdefault((stale.place, stale.name, stale.part), stale)
    return list(kept.values())


class _PolicyCheck:
    def __init__(self, client: str, policy: Policy, changes: ToolChanges) -> None:
        self._client = client
        self._policy = policy
        self._changes = changes
        self._own_rules = set(policy.rules)
        self._verdicts = {tool: policy.judge(tool) for tool in (*changes.old_tools, *changes.new_tools)}

    def find_changed_decisions(self) -> Iterator[StaleRule]:
        for pair in self._changes.pairs:
            old, new = self._verdicts[pair.old], self._verdicts[pair.new]
            name = pair.new.name if pair.relation == "aliased" else pair.old.name
            for rules, effect in self._assign_blame(pair, old, new):
                for rule in rules:
                    if rule in self._own_rules:
                        yield StaleRule(self._client, rule, effect, name, pair, old.decision, new.decision)

    def find_rules_allowing_added_tools(self) -> Iterator[StaleRule]:
        for tool in self._changes.added:
            rule = _find_allowing_rule(self._verdicts[tool])
            if rule is not None and rule in self._own_rules:
                yield StaleRule(self._client, rule, "widened", tool.name, cause="a new tool falls under it")

    def find_dead_rules(self, reported: list[StaleRule]) -> Iterator[StaleRule]:
        """Find the rules that match no new tool, except where a worse effect is already reported."""
        blamed = {(stale.rule, stale.pair.old) for stale in reported if stale.pair}
        alive = {rule for tool in self._changes.new_tools for rule in self._verdicts[tool].matched}
        old_tools = group_tools_by_rule(self._changes.old_tools, lambda tool: self._verdicts[tool].matched)
        for rule in self._policy.rules:
            if rule in alive or rule.is_built_in:
                continue
            if rule not in old_tools and rule.names_audited_server:
                yield StaleRule(
                    self._client,
                    rule,
                    "dead",
                    _extract_tool_name(rule, self._changes),
                    cause=rule.flaw or "it matches no tool of the server",
                    may_name_earlier_tool=not rule.flaw,
                )
            for tool in old_tools.get(rule, []):
                if (rule, tool) not in blamed:
                    yield from self._check_dead_rule(rule, tool)

    def _check_dead_rule(self, rule: PermissionRule, old_tool: ClientTool) -> Iterator[StaleRule]:
        pairs = [pair for pair in self._changes.pairs if pair.old is old_tool]
        if not pairs:
            cause = "the tool is gone, and a later one of that name would inherit it"
            yield StaleRule(self._client, rule, "dead", old_tool.name, cause=cause)
        for pair in pairs:
            # A rule on the old name is fine beside one that does its job for the new name.
            if not any(_does_job_of(other, rule) for other in self._verdicts[pair.new].matched):
                yield StaleRule(self._client, rule, "dead", old_tool.name, pair)

    def _assign_blame(
        self, pair: ToolPair, old: PermissionVerdict, new: PermissionVerdict
    ) -> Iterator[_Blame]:
        lost = [rule for rule in old.matched if rule not in new.matched and not rule.is_built_in]
        gained = self._find_gained_rules(pair, old, new)
        if new.decision > old.decision:
            lost_restrictions = [rule for rule in lost if rule.decision < new.decision]
            yield _Blame(lost_restrictions or _find_deciding_built_in_rule(pair, old, new), "fails-open")
            if not lost_restrictions or pair.relation == "merged":
                yield _Blame([rule for rule in gained if rule.allowlist or rule is new.winner], "widened")
        elif new.decision < old.decision and pair.relation != "aliased":
            rules = _find_rules_failing_closed(lost, gained, new)
            yield _Blame(rules or _find_deciding_built_in_rule(pair, old, new), "fails-closed")
        elif pair.becomes_writable and (rule := _find_allowing_rule(new)):
            yield _Blame([rule], "widened")

    def _find_gained_rules(
        self, pair: ToolPair, old: PermissionVerdict, new: PermissionVerdict
    ) -> list[PermissionRule]:
        """Find the rules that match the new tool by accident, and did not match the old one."""
        if pair.is_indirect or self._policy.is_hook:
            return []
        gained = []
        for rule in new.matched:
            # A rule that spells the new name out is deliberate, unless it grants a tool that now does more.
            grants_merged_tool = pair.relation == "merged" and not rule.is_restriction
            if rule in old.matched or rule.is_built_in:
                continue
            if grants_merged_tool or not rule.names_exactly(pair.new):
                gained.append(rule)
        return gained


def _find_rules_failing_closed(
    lost: list[PermissionRule], gained: list[PermissionRule], new: PermissionVerdict
) -> list[PermissionRule]:
    """Blame the grants that no longer match, or else the restriction that now does."""
    passed = {rule.allowlist for rule in new.matched if rule.allowlist}
    lost_grants = [rule for rule in lost if rule.decision > new.decision and rule.allowlist not in passed]
    return lost_grants or [rule for rule in gained if rule is new.winner]


def _find_deciding_built_in_rule(
    pair: ToolPair, old: PermissionVerdict, new: PermissionVerdict
) -> list[PermissionRule]:
    """Find the client's own rule that decides about only one of the two tools, because hints or `_meta` differ."""
    # The hints of an earlier release may be unknown, and the reading part of a split is rightly treated as such.
    if pair.is_indirect or (pair.is_split and pair.new.is_read_only):
        return []
    for winner, other in ((old.winner, new), (new.winner, old)):
        if winner and winner.is_built_in and winner not in other.matched:
            return [winner]
    return []


def _find_allowing_rule(verdict: PermissionVerdict) -> PermissionRule | None:
    """Find the written rule that allows a tool."""
    if verdict.decision is Decision.ALLOW and verdict.winner and not verdict.winner.is_built_in:
        return verdict.winner
    return None


def _does_job_of(other: PermissionRule, rule: PermissionRule) -> bool:
    if other.is_built_in:
        return False
    if rule.allowlist or other.allowlist:
        return other.allowlist is rule.allowlist or (other.decision is Decision.DENY and rule.is_restriction)
    if rule.is_restriction:
        return other.decision <= rule.decision
    return other.decision in (rule.decision, Decision.DENY)


def _extract_tool_name(rule: PermissionRule, changes: ToolChanges) -> str:
    """Give the part of a rule that stands where a tool's name would, or else the whole rule."""
    if rule.spell is None:
        return rule.entry
    for tool in (*changes.old_tools[:1], *changes.new_tools[:1]):
        prefix, _, suffix = rule.spell(ClientTool(tool.server, NAME_PLACEHOLDER)).partition(NAME_PLACEHOLDER)
        name = rule.entry[len(prefix) :].removesuffix(suffix)
        if name and rule.entry.lower().startswith(prefix.lower()):
            return name
    return rule.entry
