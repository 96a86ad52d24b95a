"""Which rules would survive the next rename, and how much each takes in for it."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.audit.permissions.findings import noun_of
from mcpver.audit.permissions.survey import AuditTarget, RuleSurvey
from mcpver.audit.result import RuleBreadth, Survival
from mcpver.clients.policy import ClientTool, PermissionRule, group_tools_by_rule


def breadth_of(result: RuleSurvey, target: AuditTarget) -> Iterator[RuleBreadth]:
    tools, seen = target.change.new_tools, set()
    for client, policy in result.policies:
        by_rule = group_tools_by_rule(tools, policy.matching)
        for rule in policy.rules:
            place = (rule.file.place.label, rule.node.start)
            if place not in seen and (covered := by_rule.get(rule)):
                seen.add(place)
                yield RuleBreadth(
                    client=client.id,
                    file=place[0],
                    line=rule.file.line_at(place[1]),
                    kind=noun_of(rule),
                    entry=rule.entry,
                    survives=_survival(rule, covered),
                    tools=len(covered),
                    writable=sum(not tool.is_read_only for tool in covered),
                    instead=client.whole_server.format(target.new_key) * rule.is_restriction,
                )


def _survival(rule: PermissionRule, covered: list[ClientTool]) -> Survival:
    if all(rule.matches(replace(covered[0], name=name)) for name in ("zq0", "a_b-c")):
        return "any-rename"
    variants = (
        replace(tool, name=name) for tool in covered for name in (f"{tool.name}_v2", f"v2_{tool.name}")
    )
    return "some-renames" if any(map(rule.matches, variants)) else "no-rename"
