"""Finds the restrictions on an argument that a tool now takes under another name."""

from collections.abc import Iterator, Sequence

from mcpver.audit.permissions.stale_rule import StaleRule
from mcpver.audit.permissions.tool_changes import ToolChanges, ToolPair
from mcpver.clients.policy import PermissionRule, Policy
from mcpver.support.phrasing import join_names


def find_stale_argument_rules(
    client: str, policies: Sequence[Policy], changes: ToolChanges
) -> Iterator[StaleRule]:
    """Find the restrictions that name a parameter which went while another came.

    If none came, no call can have that argument any more, so nothing gets past the rule.
    """
    conditional = [
        (policy, rule)
        for policy in policies
        for rule in policy.rules
        if rule.argument_names and rule.is_restriction
    ]
    rules = [rule for _, rule in conditional]
    for pair in changes.pairs:
        removed, added = pair.old.parameters - pair.new.parameters, pair.new.parameters - pair.old.parameters
        if pair.is_indirect or not (removed and added):
            continue
        for policy, rule in conditional:
            lost = sorted(rule.argument_names & removed)
            if lost and rule.matches(pair.new) and not _is_covered(rule, pair, policy, rules):
                yield StaleRule(
                    client,
                    rule,
                    "fails-open",
                    pair.old.name,
                    pair,
                    cause=f"the tool no longer takes {join_names(lost)}, and now takes {join_names(sorted(added))}",
                    advice="by hand, add the same rule for the parameter that took its place, or delete it if none did",
                )


def _is_covered(
    rule: PermissionRule, pair: ToolPair, policy: Policy, conditional: Sequence[PermissionRule]
) -> bool:
    """Tell whether a rule that is as strict covers all of the tool's calls, or stands beside it for a new parameter."""
    for_all_calls = [other for other in policy.judge(pair.new).matched if not other.argument_names]
    for_new_parameters = [
        other
        for other in conditional
        if other.file is rule.file
        and other.argument_names & (pair.new.parameters - pair.old.parameters)
        and other.matches(pair.new)
    ]
    return any(other.decision <= rule.decision for other in (*for_all_calls, *for_new_parameters))
