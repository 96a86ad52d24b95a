"""Copilot CLI's hooks. A matcher is a regular expression that must match a tool's whole name."""

from collections import defaultdict
from collections.abc import Iterator

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.hook_matchers import MatcherGrammar
from mcpver.clients.known.copilot.grammar import spell_approved_name, spell_model_name
from mcpver.clients.known.copilot.settings import is_only_for_copilot
from mcpver.clients.policy import Decision, PermissionRule, Policy
from mcpver.clients.tool_names import spell_for_copilot_model
from mcpver.support.documents.node import Node

# In lower case, since Claude Code's spelling of an event works too.
_TOOL_EVENTS = ("pretooluse", "posttooluse", "posttoolusefailure")
_PERMISSION_EVENT = "permissionrequest"
_ACTION_KEYS = ("bash", "powershell", "command", "url", "prompt")


def read_hook_policies(context: RuleContext, files: list[ClientFile]) -> Iterator[Policy]:
    """Read a policy for each handler, with all the matchers that lead to it in one file."""
    is_in_use = any(map(is_only_for_copilot, files))
    for file in files:
        if file.root["disableAllHooks"].value is True:
            continue
        for rules in _read_rules_by_handler(context, file).values():
            # The client also runs the hooks in a project's Claude Code settings, but few are written for it.
            is_meant = is_only_for_copilot(file) or (is_in_use and file.location.owners)
            if is_meant or any(rule.names_audited_server for rule in rules):
                yield Policy(rules, Decision.ALLOW, is_hook=True)


def _read_rules_by_handler(
    context: RuleContext, file: ClientFile
) -> dict[tuple[str, ...], list[PermissionRule]]:
    by_handler: defaultdict[tuple[str, ...], list[PermissionRule]] = defaultdict(list)
    for event, groups in file.root["hooks"].members():
        grammar = _choose_grammar(context, event.text.lower())
        if grammar is None:
            continue
        for group in groups.items():
            by_handler[(event.text.lower(), *_list_actions(group))] += grammar.make_rules(
                file, group["matcher"]
            )
    is_user_settings = file.location.level == "user" and file.location.path.name == "settings.json"
    if file.nonstandard_json_at is not None and not is_user_settings:
        for rules in by_handler.values():
            for rule in rules:
                rule.add_flaw(
                    "Copilot CLI ignores the hooks of a file that has a comment or a trailing comma"
                )
    return by_handler


def _choose_grammar(context: RuleContext, event: str) -> MatcherGrammar | None:
    if event in _TOOL_EVENTS:
        return MatcherGrammar(
            spell_model_name, lambda key: spell_for_copilot_model(key, ""), context, is_anchored=True
        )
    if event == _PERMISSION_EVENT:
        return MatcherGrammar(
            lambda tool: f"{tool.server}/{spell_approved_name(tool)}",
            lambda key: f"{key}/",
            context,
            is_anchored=True,
        )
    return None


def _list_actions(group: Node) -> list[str]:
    handlers = group["hooks"].items() or [group]
    return [handler[key].text for handler in handlers for key in _ACTION_KEYS]
