"""Decides what would repair a stale rule, and whether mcpver may write that itself."""

import re

from msgspec import Struct
from msgspec.structs import replace

from mcpver.audit.permissions.stale_rule import NAME_PLACEHOLDER, StaleRule
from mcpver.audit.permissions.tool_changes import ToolPair
from mcpver.clients.policy import ClientTool, PermissionRule

# A server chooses its names, and one with a wildcard, a quote or a comma would write a rule of its own.
_SAFE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")


class RuleRemedy(Struct, frozen=True):
    """The entry to add so that a stale rule keeps its meaning."""

    # Empty if no entry would help.
    spelling: str = ""
    # Whether adding it lets a tool do more.
    is_grant: bool = False
    # If set, the entry goes into this neighbouring list, and not beside the rule.
    ask_list_key: str = ""
    # Why a person must add it.
    manual_reason: str = ""


def find_remedy(stale: StaleRule) -> RuleRemedy:
    """Work out the remedy for a stale rule."""
    rule, pair = stale.rule, stale.pair
    if pair is None:
        return RuleRemedy()
    if rule.is_built_in:
        return _find_setting_to_add(stale, pair)
    if rule.ask_list_key and pair.relation == "renamed" and not rule.matches(pair.old):
        # The new name came under an allow pattern. It is to be asked about, as the old name was.
        ask_list_key, is_grant = rule.ask_list_key, False
    elif rule.matches(pair.old) and not rule.matches(pair.new):
        ask_list_key = ""
        is_grant = not rule.is_restriction or stale.effect == "fails-closed"
    else:
        return RuleRemedy()
    return RuleRemedy(
        spelling=_spell_new_entry(rule, pair.old, pair.new),
        is_grant=is_grant,
        ask_list_key=ask_list_key,
        manual_reason=rule.manual_reason or _explain_manual_repair(stale, pair, is_grant),
    )


def _find_setting_to_add(stale: StaleRule, pair: ToolPair) -> RuleRemedy:
    """Find the setting that keeps a restriction which the client had applied by itself."""
    if stale.rule.spell_setting is None or stale.effect != "fails-open":
        return RuleRemedy()
    return RuleRemedy(
        spelling=stale.rule.spell_setting(pair.new),
        manual_reason=_explain_manual_repair(stale, pair, is_grant=False),
    )


def _explain_manual_repair(stale: StaleRule, pair: ToolPair, is_grant: bool) -> str:
    rule = stale.rule
    if rule.file.is_code:
        return "it is code"
    if rule.file.location.level == "managed":
        return "it is managed policy"
    if pair.relation == "merged":
        return "it would cover every operation of the merged tool"
    if pair.relation == "aliased" and pair.is_split:
        return "it would cover every part of the tool that was split"
    if is_grant and pair.no_grant_reason:
        return pair.no_grant_reason
    if is_grant and stale.restricted_predecessor:
        return f"it may also have taken over from {stale.restricted_predecessor}, which is restricted"
    if not _SAFE_NAME.fullmatch(pair.new.name):
        return "the new name is not safe to write into a rule"
    return "" if rule.spell or rule.spell_setting else "it does not spell a name"


def _spell_new_entry(rule: PermissionRule, old: ClientTool, new: ClientTool) -> str:
    spell = rule.spell
    if spell is None:
        return ""

    def spell_prefix(tool: ClientTool) -> str:
        return spell(replace(tool, name=NAME_PLACEHOLDER)).partition(NAME_PLACEHOLDER)[0].rstrip("_:/(")

    if old.name == new.name or rule.matches(replace(new, server=old.server)):
        # Only the server's key is wrong. Replacing just that keeps a pattern a pattern.
        old_prefix, new_prefix = spell_prefix(old), spell_prefix(new)
        if old_prefix != new_prefix and rule.node.text.startswith(old_prefix):
            return new_prefix + rule.node.text.removeprefix(old_prefix)
    return spell(new)
