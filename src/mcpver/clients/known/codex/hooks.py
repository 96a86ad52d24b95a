"""Codex's hooks. Those of every layer run, and none replaces another."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from mcpver.clients.client import RuleContext
from mcpver.clients.documents.words import read_entries
from mcpver.clients.files import ClientFile
from mcpver.clients.known.codex.setups import CodexSetup
from mcpver.clients.policy import Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import RuleGrammar, make_regex_hook_rule, read_called_tool
from mcpver.clients.tool_names import CLAUDE_PREFIX, spell_for_codex_hook
from mcpver.support.documents.node import Node

TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PermissionRequest")
_GRAMMAR = RuleGrammar(spell_for_codex_hook)
# A matcher with only these characters is a list of names. Any other is a regular expression.
_LIST_OF_NAMES = re.compile(r"[A-Za-z0-9_|]+")
_LOOKAROUND = re.compile(r"\(\?<?[=!]")


def read_hook_policies(context: RuleContext, setups: Iterable[CodexSetup]) -> Iterator[Policy]:
    """Read a policy for each handler, with all the matchers that lead to it in one setup."""
    seen = set()
    for setup in setups:
        if setup.find_setting("features", "hooks").value is False:
            continue
        for rules in (*_group_rules_by_handler(context, setup), *_read_called_tools(context, setup)):
            places = tuple((rule.file, rule.node.start) for rule in rules)
            if places not in seen:
                seen.add(places)
                yield Policy(rules, Decision.ALLOW, is_hook=True)


def _group_rules_by_handler(context: RuleContext, setup: CodexSetup) -> Iterable[list[PermissionRule]]:
    by_handler: defaultdict[tuple[str, str], list[PermissionRule]] = defaultdict(list)
    for file, settings in setup.layers:
        is_trusted = _has_trusted_hooks(setup, file)
        for event in TOOL_EVENTS:
            for group in settings["hooks"][event].items():
                rules = _read_matcher(context, file, group)
                for rule in rules:
                    if is_trusted and not rule.manual_reason:
                        rule.manual_reason = "Codex skips an edited hook until you trust it again in /hooks"
                for action in dict.fromkeys(map(_describe_handler, group["hooks"].items())):
                    by_handler[event, action] += rules
    return by_handler.values()


def _describe_handler(handler: Node) -> str:
    return handler["command"].text or f"{handler['server'].text}/{handler['tool'].text}"


def _read_called_tools(context: RuleContext, setup: CodexSetup) -> Iterator[list[PermissionRule]]:
    for file, settings in setup.layers:
        for handler in settings["hooks"].walk():
            if rules := read_called_tool(context, file, handler):
                yield rules


def _has_trusted_hooks(setup: CodexSetup, file: ClientFile) -> bool:
    """Tell whether the user has reviewed hooks of this file. The hash that records this covers the matcher."""
    for _, settings in setup.layers:
        for hook, _ in settings["hooks"]["state"].members():
            if hook.text.startswith(f"{file.location.path}:"):
                return True
    return False


def _read_matcher(context: RuleContext, file: ClientFile, group: Node) -> list[PermissionRule]:
    matcher = group["matcher"]
    if matcher.text in ("", "*"):
        rule = PermissionRule(file=file, node=matcher or group, decision=Decision.ASK, matches=lambda _: True)
        rule.noun, rule.shown_as = "hook", "*"
        return [rule]
    if _LIST_OF_NAMES.fullmatch(matcher.text):
        names = [
            name for name in read_entries(file.text, matcher, "|") if name.text.startswith(CLAUDE_PREFIX)
        ]
        return [_GRAMMAR.make_rule(context, file, name, Decision.ASK, noun="hook") for name in names]
    # People write the key as it is configured, although Codex turns a dash into an underscore.
    spellings = [text for key in context.keys for text in (spell_for_codex_hook(key, ""), f"__{key}__")]
    rule = make_regex_hook_rule(
        file, matcher, _GRAMMAR.spell, any(text in matcher.text for text in spellings)
    )
    if _LOOKAROUND.search(matcher.text):
        rule.flaw = "Codex's regular expressions cannot look ahead or behind"
        rule.add_condition(lambda _: False)
    return [rule]
