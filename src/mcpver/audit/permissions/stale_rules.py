"""Compares each tool's decision before and after, and finds the rules that are to blame."""

from collections.abc import Iterable, Iterator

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

UNMATCHED = "it matches no tool of the server"


class StaleRule(Struct, frozen=True):
    client: str
    rule: PermissionRule
    effect: AuditEffect
    # The tool's name: the old one, where there is one.
    name: str
    pair: ToolPair | None = None
    before: Decision | None = None
    after: Decision | None = None
    # Where the pair does not say what is wrong.
    cause: str = ""

    @property
    def key(self) -> tuple[str, int, str]:
        return self.rule.file.place.label, self.rule.node.start, self.name


def find_stale_rules(client: str, policy: Policy, change: ToolChanges) -> Iterator[StaleRule]:
    if not policy.rules:
        return
    verdicts = {tool: policy.judge(tool) for tool in (*change.old_tools, *change.new_tools)}
    own, blamed = set(policy.rules), set()
    for pair in change.pairs:
        before, after = verdicts[pair.old], verdicts[pair.new]
        for rule, effect in _to_blame(policy, pair, before, after):
            if rule in own:
                blamed.add((rule, pair.old))
                name = pair.new.name if pair.fate == "aliased" else pair.old.name
                yield StaleRule(client, rule, effect, name, pair, before.decision, after.decision)
    for tool in change.added:
        if (allowing := _allowing(verdicts[tool])) and allowing in own:
            yield StaleRule(client, allowing, "widened", tool.name, cause="a new tool falls under it")
    alive = {rule for tool in change.new_tools for rule in verdicts[tool].matched}
    covered = group_tools_by_rule(change.old_tools, lambda tool: verdicts[tool].matched)
    for rule in policy.rules:
        if rule not in alive:
            yield from _dead(client, rule, covered.get(rule, []), change, verdicts, blamed)


def worst_first(found: Iterable[StaleRule]) -> list[StaleRule]:
    """A file may count in several policies, and a rule is reported once for each tool."""
    kept: dict[tuple[str, int, str], StaleRule] = {}
    for stale in sorted(found, key=lambda stale: (AUDIT_EFFECTS.index(stale.effect), stale.key)):
        kept.setdefault(stale.key, stale)
    return list(kept.values())


def _to_blame(
    policy: Policy, pair: ToolPair, before: PermissionVerdict, after: PermissionVerdict
) -> Iterator[tuple[PermissionRule, AuditEffect]]:
    lost = [rule for rule in before.matched if rule not in after.matched]
    # A rule that spells the new name is somebody's decision about it.
    gained = [
        rule
        for rule in after.matched
        if rule not in before.matched and not pair.is_former and not policy.is_hook
        if not rule.names(pair.new) or (pair.fate == "merged" and not rule.is_restriction)
    ]
    if after.decision > before.decision:
        opened = [rule for rule in lost if rule.decision < after.decision]
        yield from ((rule, "fails-open") for rule in opened)
        if not opened or pair.fate == "merged":
            yield from ((rule, "widened") for rule in gained if rule.gate or rule is after.winner)
    elif after.decision < before.decision and pair.fate != "aliased":
        passed = {rule.gate for rule in after.matched if rule.gate}
        closed = [rule for rule in lost if rule.decision > after.decision and rule.gate not in passed]
        yield from ((rule, "fails-closed") for rule in closed or gained if closed or rule is after.winner)
    elif pair.turns_writable and (allowing := _allowing(after)):
        yield allowing, "widened"


def _allowing(verdict: PermissionVerdict) -> PermissionRule | None:
    return verdict.winner if verdict.decision is Decision.ALLOW else None


def _dead(
    client: str,
    rule: PermissionRule,
    matched: list[ClientTool],
    change: ToolChanges,
    verdicts: dict[ClientTool, PermissionVerdict],
    blamed: set[tuple[PermissionRule, ClientTool]],
) -> Iterator[StaleRule]:
    """`matched` are the old tools that the rule matches."""
    if not matched and rule.is_ours:
        yield StaleRule(
            client,
            rule,
            "dead",
            _named_in(rule, change),
            cause=rule.flaw or UNMATCHED,
        )
    for tool in (tool for tool in matched if (rule, tool) not in blamed):
        pairs = [pair for pair in change.pairs if pair.old is tool]
        if not pairs:
            yield StaleRule(
                client,
                rule,
                "dead",
                tool.name,
                cause="the tool is gone, and a later one of that name would inherit it",
            )
        for pair in pairs:
            if not any(_stands_in(other, rule) for other in verdicts[pair.new].matched):
                yield StaleRule(client, rule, "dead", tool.name, pair)


def _stands_in(other: PermissionRule, rule: PermissionRule) -> bool:
    """An old name that is kept beside its successor is as it should be."""
    if rule.gate or other.gate:
        return other.gate is rule.gate or (other.decision is Decision.DENY and rule.is_restriction)
    return (
        other.decision <= rule.decision
        if rule.is_restriction
        else other.decision in (rule.decision, Decision.DENY)
    )


def _named_in(rule: PermissionRule, change: ToolChanges) -> str:
    """What stands where a tool's name would."""
    servers = {tool.server for tool in (*change.old_tools[:1], *change.new_tools[:1])}
    for server in servers if rule.spell else ():
        assert rule.spell
        marker = "0tool0"
        front, _, back = rule.spell(ClientTool(server, marker)).partition(marker)
        if rule.entry.lower().startswith(front.lower()) and (
            name := rule.entry[len(front) :].removesuffix(back)
        ):
            return name
    return rule.entry
