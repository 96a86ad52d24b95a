"""The rules that come from one of Gemini CLI's settings, and the policies that such groups form."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy


class RuleGroup(Struct):
    """The rules of one setting. A flag on the command line replaces a group as a whole."""

    rules: list[PermissionRule] = []
    allowlists: list[Allowlist] = []
    # Rules that apply only in some mode or to some arguments, by the text of their conditions.
    by_condition: dict[str, list[PermissionRule]] = {}


def build_policies(
    own: Collection[RuleGroup], inherited: Collection[RuleGroup] = (), fallback: Decision = Decision.ASK
) -> Iterator[Policy]:
    """Build a policy of the rules that always apply, and one more for each condition."""
    rules = [rule for group in own for rule in group.rules]
    inherited_rules = [rule for group in inherited for rule in group.rules]
    allowlists = [allowlist for group in (*own, *inherited) for allowlist in group.allowlists]
    yield Policy(rules, fallback, allowlists, inherited_rules)
    by_condition: dict[str, list[PermissionRule]] = {}
    for group in own:
        for condition, conditional_rules in group.by_condition.items():
            by_condition.setdefault(condition, []).extend(conditional_rules)
    for conditional_rules in by_condition.values():
        yield Policy(conditional_rules, fallback, allowlists, [*rules, *inherited_rules])
