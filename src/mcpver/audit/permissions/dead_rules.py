"""Finds the rules that match no tool, except old names that stand beside their successors."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from mcpver.audit.permissions.likely_successors import measure_resemblance
from mcpver.audit.permissions.stale_rule import NAME_PLACEHOLDER, StaleRule
from mcpver.audit.permissions.tool_changes import ToolChanges, ToolPair
from mcpver.clients.policy import (
    ClientTool,
    Decision,
    PermissionRule,
    PermissionVerdict,
    Policy,
    group_tools_by_rule,
)
from mcpver.diff.renames.dispatchers import find_dispatcher, select_dispatchers
from mcpver.diff.renames.profile import ToolProfile
from mcpver.support.phrasing import join_names

# From this resemblance on, a tool counts as the successor of a name wherever the rule on it stands.
_CLEAR_RESEMBLANCE = 0.6
# The tool in the next rule counts if it has this share of the best resemblance. A sibling often has a closer name.
_SHARE_OF_BEST = 0.75


class DeadRuleCheck:
    """Checks the rules of one policy that match no tool of the new version."""

    def __init__(
        self,
        client: str,
        policy: Policy,
        changes: ToolChanges,
        verdicts: Mapping[ClientTool, PermissionVerdict],
    ) -> None:
        self._client = client
        self._policy = policy
        self._changes = changes
        self._verdicts = verdicts
        self._old_tools = group_tools_by_rule(changes.old_tools, lambda tool: verdicts[tool].matched)
        self._new_tools = group_tools_by_rule(changes.new_tools, lambda tool: verdicts[tool].matched)

    def find_dead_rules(self, reported: list[StaleRule]) -> Iterator[StaleRule]:
        """Find the dead rules, except where a worse effect is already reported."""
        blamed = {(stale.rule, stale.pair.old) for stale in reported if stale.pair}
        for position, rule in enumerate(self._policy.rules):
            if rule in self._new_tools or rule.is_built_in:
                continue
            if rule not in self._old_tools and rule.names_audited_server:
                yield from self._check_unknown_name(rule, position)
            for tool in self._old_tools.get(rule, []):
                if (rule, tool) not in blamed:
                    yield from self._check_old_name(rule, tool)

    def _check_old_name(self, rule: PermissionRule, old_tool: ClientTool) -> Iterator[StaleRule]:
        pairs = [pair for pair in self._changes.pairs if pair.old is old_tool]
        if not pairs:
            cause = "the tool is gone, and a later one of that name would inherit it"
            advice = _advise_on_unknown_successor(rule, [tool.name for tool in self._changes.added])
            yield StaleRule(self._client, rule, "dead", old_tool.name, cause=cause, advice=advice)
        for pair in pairs:
            if not self._is_covered(pair.new, rule) or self._is_only_repaired_elsewhere(pair, rule):
                yield StaleRule(self._client, rule, "dead", old_tool.name, pair)

    def _is_only_repaired_elsewhere(self, pair: ToolPair, rule: PermissionRule) -> bool:
        """Tell whether all that covers a successor is the repair of the same rule in other files.

        This file needs that repair too, because it is also read without them, as in a teammate's copy.
        """
        other_files = {
            other.file for other in self._verdicts[pair.old].matched if other.names_exactly(pair.old)
        } - {rule.file}
        return all(
            other.file in other_files and other.names_exactly(pair.new)
            for other in self._verdicts[pair.new].matched
            if _does_job_of(other, rule)
        )

    def _check_unknown_name(self, rule: PermissionRule, position: int) -> Iterator[StaleRule]:
        """Check a rule that matches nothing in either version, perhaps because it names a tool of an earlier one."""
        name = _extract_tool_name(rule, self._changes)
        if rule.flaw:
            yield StaleRule(self._client, rule, "dead", name, cause=rule.flaw, advice="correct it")
            return
        closest = self._find_closest_tool(name)
        if self._is_beside_successor(rule, position, name, closest):
            return
        if rule.is_restriction and (dispatcher := self._find_dispatcher(name)):
            yield from self._check_dispatcher(rule, name, dispatcher)
            return
        candidates = [closest.name] if closest and not self._is_covered(closest, rule) else []
        advice = (
            f"{_advise_on_unknown_successor(rule, candidates)}; --from or --manifest shows what became of it"
        )
        cause = "it matches no tool of the server"
        yield StaleRule(self._client, rule, "dead", name, cause=cause, advice=advice)

    def _is_beside_successor(
        self, rule: PermissionRule, position: int, name: str, closest: ClientTool | None
    ) -> bool:
        """Tell whether a rule of the same kind names the tool that most likely took this name's place."""
        next_rating = self._rate_next_rule(rule, position, name)
        if closest is None:
            return next_rating > 0
        best_rating = self._rate(name, closest)
        if best_rating >= _CLEAR_RESEMBLANCE and self._is_named(closest, rule):
            return True
        is_about_as_close = next_rating >= _SHARE_OF_BEST * best_rating
        return next_rating > 0 and (is_about_as_close or self._is_covered(closest, rule))

    def _rate_next_rule(self, rule: PermissionRule, position: int, name: str) -> float:
        """Rate the tool that the next working rule names. That is where --fix adds a new name."""
        for index in range(position + 1, len(self._policy.rules)):
            other = self._policy.rules[index]
            if (other.file, other.decision, other.allowlist) != (rule.file, rule.decision, rule.allowlist):
                return 0
            tools = [*self._old_tools.get(other, []), *self._new_tools.get(other, [])]
            if tools:
                return max((self._rate(name, tool) for tool in tools if other.names_exactly(tool)), default=0)
        return 0

    def _check_dispatcher(
        self, rule: PermissionRule, name: str, dispatcher: ClientTool
    ) -> Iterator[StaleRule]:
        if self._verdicts[dispatcher].decision > rule.decision:
            yield StaleRule(
                self._client,
                rule,
                "fails-open",
                name,
                cause=f"it matches no listed tool, and {dispatcher.name} can probably run that tool by its name",
                advice=f"by hand, restrict {dispatcher.name} too if you agree (it would cover every operation)",
            )

    @cached_property
    def _dispatchers(self) -> list[ToolProfile]:
        return select_dispatchers(map(self._changes.describe_tool, self._changes.new_tools))

    def _find_dispatcher(self, name: str) -> ClientTool | None:
        found = find_dispatcher(name, self._dispatchers)
        return next((tool for tool in self._changes.new_tools if tool.name == found), None)

    def _find_closest_tool(self, name: str) -> ClientTool | None:
        closest = max(self._changes.new_tools, key=lambda tool: self._rate(name, tool), default=None)
        return closest if closest and self._rate(name, closest) > 0 else None

    def _rate(self, name: str, tool: ClientTool) -> float:
        return measure_resemblance(name, self._changes.describe_tool(tool))

    def _is_named(self, tool: ClientTool, rule: PermissionRule) -> bool:
        """Tell whether a rule of the same kind spells the tool's name out."""
        matched = self._verdicts[tool].matched
        return any(other.names_exactly(tool) and _does_job_of(other, rule) for other in matched)

    def _is_covered(self, tool: ClientTool, rule: PermissionRule) -> bool:
        """Tell whether another rule does this one's job for the tool."""
        return any(_does_job_of(other, rule) for other in self._verdicts[tool].matched)


def _advise_on_unknown_successor(rule: PermissionRule, candidates: list[str]) -> str:
    """Advise on a name with no known successor. A restriction may still be needed, so it is never to be deleted."""
    if not rule.is_restriction:
        return "correct or delete it"
    if candidates:
        return f"check whether {join_names(candidates)} took its place, and if so add the same rule for that"
    return "correct it if it is misspelt; if another tool took its place, add the same rule for that"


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
