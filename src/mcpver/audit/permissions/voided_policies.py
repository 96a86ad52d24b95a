"""Reports the settings that a client ignores whole, if they have a rule on one of the server's tools."""

from collections.abc import Iterable, Iterator

from mcpver.audit.permissions.stale_rule import StaleRule
from mcpver.clients.policy import Decision, PermissionRule, PermissionVerdict, Policy


def find_voided_rules(
    client: str, policy: Policy, verdicts: Iterable[PermissionVerdict]
) -> Iterator[StaleRule]:
    """Give one finding, at the mistake, for all the rules that it voids."""
    mistake = policy.voided_by
    if mistake is None or not mistake.setting:
        return
    voided = [rule for verdict in verdicts for rule in verdict.matched]
    if not voided:
        return
    strictest = min(voided, key=lambda rule: rule.decision)
    kind = "restrictions" if strictest.is_restriction else "grants"
    setting = PermissionRule(
        file=mistake.file,
        node=mistake.node,
        decision=Decision.UNRULED,
        matches=lambda _: False,
        noun="setting",
        shown_as=mistake.setting,
    )
    yield StaleRule(
        client,
        setting,
        "fails-open" if strictest.is_restriction else "fails-closed",
        mistake.setting,
        cause=f"{mistake.cause}, so the client ignores these settings whole, and their {kind}, "
        f"such as {strictest.entry}, are not in force",
        advice="correct it",
    )
