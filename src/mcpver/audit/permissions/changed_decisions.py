"""Compares the decisions about each old tool and its successor, and finds the rules that cause a difference."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mcpver.audit.permissions.dead_rules import DeadRuleCheck
from mcpver.audit.permissions.likely_successors import measure_resemblance
from mcpver.audit.permissions.stale_rule import StaleRule
from mcpver.audit.permissions.tool_changes import ToolChanges, ToolPair
from mcpver.audit.permissions.voided_policies import find_voided_rules
from mcpver.clients.policy import (
    ClientTool,
    Decision,
    PermissionRule,
    PermissionVerdict,
    Policy,
)
from mcpver.findings.finding import AuditEffect


class _Blame(NamedTuple):
    rules: list[PermissionRule]
    effect: AuditEffect


def find_stale_rules(client: str, policy: Policy, changes: ToolChanges) -> list[StaleRule]:
    """Find the stale rules of one policy."""
    if not policy.rules:
        return []
    check = _PolicyCheck(client, policy, changes)
    changed = list(check.find_changed_decisions())
    dead = DeadRuleCheck(client, policy, changes, check.verdicts).find_dead_rules(changed)
    voided = find_voided_rules(client, policy, check.verdicts.values())
    return [*voided, *changed, *check.find_rules_allowing_added_tools(), *dead]


class _PolicyCheck:
    def __init__(self, client: str, policy: Policy, changes: ToolChanges) -> None:
        self._client = client
        self._policy = policy
        self._changes = changes
        self._own_rules = set(policy.rules)
        self._pairs_by_successor: defaultdict[ClientTool, list[ToolPair]] = defaultdict(list)
        for pair in changes.pairs:
            self._pairs_by_successor[pair.new].append(pair)
        paired = {pair.old for pair in changes.pairs}
        self._removed_tools = [tool for tool in changes.old_tools if tool not in paired]
        self.verdicts = {tool: policy.judge(tool) for tool in (*changes.old_tools, *changes.callable_tools)}

    def find_changed_decisions(self) -> Iterator[StaleRule]:
        for pair in self._changes.pairs:
            old, new = self.verdicts[pair.old], self.verdicts[pair.new]
            name = pair.new.name if pair.relation == "aliased" else pair.old.name
            for rules, effect in self._assign_blame(pair, old, new):
                for rule in rules:
                    if rule in self._own_rules:
                        yield StaleRule(
                            self._client,
                            rule,
                            effect,
                            name,
                            pair,
                            old.decision,
                            new.decision,
                            restricted_predecessor=self._find_restricted_predecessor(pair),
                        )

    def find_rules_allowing_added_tools(self) -> Iterator[StaleRule]:
        for tool in self._changes.added:
            rule = _find_allowing_rule(self.verdicts[tool])
            if rule is not None and rule in self._own_rules:
                yield StaleRule(self._client, rule, "widened", tool.name, cause="a new tool falls under it")

    def _find_restricted_predecessor(self, pair: ToolPair) -> str:
        """Name another tool that the successor took over from, and that was treated more strictly than this one."""
        for tool, is_earlier_name in self._list_possible_predecessors(pair.new):
            verdict = self.verdicts[tool]
            if is_earlier_name:
                # Nobody keeps rules for every earlier name, so only a rule on that very name shows a wish.
                is_restricted = verdict.winner is not None and verdict.winner.names_exactly(tool)
            else:
                is_restricted = verdict.winner is not None or verdict.decision is Decision.DENY
            if is_restricted and verdict.decision < self.verdicts[pair.old].decision:
                return tool.name
        return ""

    def _list_possible_predecessors(self, successor: ClientTool) -> Iterator[tuple[ClientTool, bool]]:
        """Yield each tool that may have led to this one, and whether it was gone before the old version."""
        for pair in self._pairs_by_successor[successor]:
            if pair.relation != "aliased":
                yield pair.old, pair.is_indirect and pair.relation != "replaced"
        for tool in self._removed_tools:
            if measure_resemblance(tool.name, self._changes.describe_tool(successor)) > 0:
                yield tool, False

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
