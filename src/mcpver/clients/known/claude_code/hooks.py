"""Claude Code's hooks. A matcher has a grammar of its own."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from mcpver.clients.documents.words import read_entries
from mcpver.clients.files import ClientFile
from mcpver.clients.known.claude_code.grammar import ClaudeGrammar, RulePlace
from mcpver.clients.known.claude_code.settings import Settings
from mcpver.clients.policy import Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import make_regex_hook_rule, read_called_tool
from mcpver.clients.tool_names import CLAUDE_PREFIX
from mcpver.support.documents.node import Node

_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied")
# A matcher with only these characters is a list of names. Any other is a regular expression.
_LIST_OF_NAMES = re.compile(r"[\w ,|-]+", re.ASCII)

# Rules, by the strings that identify the handler that they lead to.
_RulesByHandler: TypeAlias = defaultdict[tuple[str, ...], list[PermissionRule]]


def read_hook_policies(grammar: ClaudeGrammar, all_settings: list[Settings]) -> Iterator[Policy]:
    """Read a policy for each handler, with all the matchers that lead to it."""
    by_handler: _RulesByHandler = defaultdict(list)
    for file, root in all_settings:
        for event, groups in root["hooks"].members():
            for group in groups.items():
                _add_hook_group(by_handler, grammar, file, event.text, group)
    yield from _make_policies(by_handler)


def read_sdk_hook_policies(grammar: ClaudeGrammar) -> Iterator[Policy]:
    """Read a policy for each callback that a program gives to the Agent SDK."""
    by_handler: _RulesByHandler = defaultdict(list)
    for file in grammar.context.files:
        if file.is_code:
            _add_sdk_hooks(by_handler, grammar, file)
    yield from _make_policies(by_handler)


def drop_disabled_hooks(all_settings: list[Settings]) -> list[Settings]:
    """Leave out the settings whose hooks an administrator, the user or their own project has turned off."""
    switches: dict[str, bool] = {}
    is_managed_only = False
    for file, root in all_settings:
        level = file.location.level
        is_managed_only |= level == "managed" and root["allowManagedHooksOnly"].value is True
        if isinstance(switch := root["disableAllHooks"].value, bool):
            switches[file.location.project if level == "project" else level] = switch
    if switches.get("managed"):
        return []

    def is_enabled(file: ClientFile) -> bool:
        if file.location.level == "managed":
            return True
        # A hook of the user's still runs in the projects that do not turn it off.
        return not is_managed_only and not switches.get(file.location.project, switches.get("user"))

    return [settings for settings in all_settings if is_enabled(settings.file)]


def _make_policies(by_handler: _RulesByHandler) -> Iterator[Policy]:
    for rules in by_handler.values():
        if rules:
            yield Policy(list(dict.fromkeys(rules)), Decision.ALLOW, is_hook=True)


def _add_hook_group(
    by_handler: _RulesByHandler, grammar: ClaudeGrammar, file: ClientFile, event: str, group: Node
) -> None:
    matcher_rules = _read_matcher(grammar, file, group["matcher"]) if event in _TOOL_EVENTS else []
    # A project's settings files are merged. Hooks anywhere else count only in their own file.
    scope = file.location.project if file.syntax == "json" else file.location.label
    for handler in group["hooks"].items() or [group]:
        action = [handler[key].text for key in ("command", "url", "prompt", "tool")]
        by_handler[(scope, "calls", event)] += read_called_tool(grammar.context, file, handler)
        if not handler["if"].text:
            by_handler[(scope, event, *action)] += matcher_rules
            continue
        # The hook runs only if both match. Where both spell the same name out, each needs the new one.
        for condition in _read_condition(grammar, file, handler):
            twins = [rule for rule in matcher_rules if rule.entry == condition.entry and not condition.flaw]
            by_handler[(scope, "matcher", event, *action)] += twins
            if group["matcher"].text and not twins:
                condition.add_condition(lambda tool: any(rule.matches(tool) for rule in matcher_rules))
            by_handler[(scope, "if", event, *action)].append(condition)


def _add_sdk_hooks(by_handler: _RulesByHandler, grammar: ClaudeGrammar, file: ClientFile) -> None:
    for group in file.root.items():
        if group["matcher"].text and group["hooks"]:
            handler = (file.location.label, file.source_of(group["hooks"]))
            by_handler[handler] += _read_matcher(grammar, file, group["matcher"])


def _read_matcher(grammar: ClaudeGrammar, file: ClientFile, matcher: Node) -> list[PermissionRule]:
    if not matcher.text:
        return []
    if matcher.text == "*":
        return [
            PermissionRule(
                file=file, node=matcher, decision=Decision.ASK, matches=lambda _: True, noun="hook"
            )
        ]
    servers = [grammar.spell_server(key) for key in grammar.context.keys]
    if _LIST_OF_NAMES.fullmatch(matcher.text):
        names = [
            name for name in read_entries(file.text, matcher, "|") if name.text.startswith(CLAUDE_PREFIX)
        ]
        return [_make_exact_matcher_rule(grammar, file, name, servers) for name in names]
    names_server = any(re.search(rf"{re.escape(server)}(__|[^\w-]|$)", matcher.text) for server in servers)
    rule = make_regex_hook_rule(file, matcher, grammar.spell, names_server)
    # This is no flaw, because another part of the expression may still match.
    if grammar.explain_missing_prefix(file, matcher.text):
        rule.names_audited_server = True
    return [rule]


def _make_exact_matcher_rule(
    grammar: ClaudeGrammar, file: ClientFile, name: Node, servers: list[str]
) -> PermissionRule:
    flaw = grammar.explain_missing_prefix(file, name.text)
    names_server = bool(flaw) or any(f"{name.text}__".startswith(f"{server}__") for server in servers)
    if name.text in servers:
        flaw = f"a matcher is a whole tool name; for the server, write {name.text}__.*"
    return PermissionRule(
        file=file,
        node=name,
        decision=Decision.ASK,
        matches=lambda tool: grammar.spell(tool) == name.text,
        spell=grammar.spell,
        names_audited_server=names_server,
        flaw=flaw,
        noun="hook",
    )


def _read_condition(grammar: ClaudeGrammar, file: ClientFile, handler: Node) -> list[PermissionRule]:
    """Read a handler's `if`. It holds only one rule, so a repair copies the whole handler."""
    rules = grammar.make_rules(file, [handler["if"]], Decision.ASK, RulePlace.HOOK_CONDITION)
    for rule in rules:
        rule.node_to_copy = handler
        rule.noun = "hook"
    return rules
