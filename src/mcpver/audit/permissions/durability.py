"""Which rules would survive the next rename, and how many tools each of them covers."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.audit.permissions.findings import name_rule_kind
from mcpver.audit.permissions.survey import AuditTarget, RuleSurvey
from mcpver.audit.result import RenameSurvival, RuleBreadth
from mcpver.clients.policy import ClientTool, PermissionRule, group_tools_by_rule

# A rule that matches both of these does not depend on a tool's name.
_UNRELATED_NAMES = ("zq0", "a_b-c")


def measure_rule_breadth(survey: RuleSurvey, target: AuditTarget) -> Iterator[RuleBreadth]:
    """Describe each rule that matches a tool of the new version, once."""
    seen = set()
    for client, policy in survey.policies:
        changes = survey.pinned_changes.get(policy, target.changes)
        tools_by_rule = group_tools_by_rule(changes.new_tools, policy.find_matching_rules)
        for rule in policy.rules:
            place = (rule.file.location.label, rule.node.start)
            covered = tools_by_rule.get(rule)
            if place in seen or not covered or rule.is_built_in:
                continue
            seen.add(place)
            yield RuleBreadth(
                client=client.id,
                file=rule.file.location.label,
                line=rule.file.line_at(rule.node.start),
                kind=name_rule_kind(rule),
                entry=rule.entry,
                survives=_try_renames(rule, covered),
                tools=len(covered),
                writable=sum(not tool.is_read_only for tool in covered),
                instead=client.whole_server.format(target.new_key) if rule.is_restriction else "",
            )


def _try_renames(rule: PermissionRule, covered: list[ClientTool]) -> RenameSurvival:
    if all(rule.matches(replace(covered[0], name=name)) for name in _UNRELATED_NAMES):
        return "any-rename"
    for tool in covered:
        if any(rule.matches(replace(tool, name=name)) for name in (f"{tool.name}_v2", f"v2_{tool.name}")):
            return "some-renames"
    return "no-rename"
