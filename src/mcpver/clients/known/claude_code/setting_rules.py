"""Reads the `permissions` of one object of Claude Code's settings."""

from msgspec.structs import replace

from mcpver.clients.files import ClientFile
from mcpver.clients.known.claude_code.grammar import ClaudeGrammar, RulePlace, is_skipped_in_settings
from mcpver.clients.policy import Decision, PermissionRule
from mcpver.clients.rule_builders import DECISION_WORDS
from mcpver.support.documents.node import Node

# Without a mode, or in `auto`, a classifier may approve.
MODES = {
    "default": Decision.ASK,
    "manual": Decision.ASK,
    "acceptEdits": Decision.ASK,
    "plan": Decision.ASK,
    "bypassPermissions": Decision.ALLOW,
    "dontAsk": Decision.DENY,
}


def read_permissions(grammar: ClaudeGrammar, file: ClientFile, settings: Node) -> list[PermissionRule]:
    """Read the deny, ask and allow rules."""
    rules = []
    for key, decision in DECISION_WORDS.items():
        names = file.read_names(settings["permissions"][key])
        rules += grammar.make_rules(file, names, decision, RulePlace.SETTINGS)
    for rule in rules:
        if not rule.is_restriction:
            rule.ask_list_key = "ask"
    has_skipped_restriction = any(rule.is_restriction and is_skipped_in_settings(rule) for rule in rules)
    if file.location.level == "managed" and has_skipped_restriction:
        flaw = "Claude Code withholds the allow rules of a managed file in which it skips a deny or ask rule"
        return [rule if rule.is_restriction else replace(rule, flaw=flaw) for rule in rules]
    return rules
