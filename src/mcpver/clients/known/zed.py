"""Zed: a tool's permission, and whether a profile shows it."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import ServerSpelling
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import RuleGrammar, make_name_rule, read_decision
from mcpver.clients.tool_names import spell_for_zed
from mcpver.support.documents.node import Node

_MODES = {"deny": Decision.DENY, "confirm": Decision.ASK, "allow": Decision.ALLOW}
_GRAMMAR = RuleGrammar(spell_for_zed)


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    for file in context.data_files:
        permissions = file.root["agent"]["tool_permissions"]
        rules = []
        for name, settings in permissions["tools"].members():
            if (decision := read_decision(_MODES, settings["default"])) is not None:
                rules.append(_GRAMMAR.make_rule(context, file, name, decision))
        fallback = _MODES.get(permissions["default"].text, Decision.ASK)
        yield Policy(rules, fallback)
        for name, profile in file.root["agent"]["profiles"].members():
            allowlist = Allowlist()
            switches = list(_read_switches(context, file, profile, allowlist))
            allowlists = [] if _enables_all_servers(name.text, profile) else [allowlist]
            yield Policy(switches, fallback, allowlists, inherited=rules)


def _read_switches(
    context: RuleContext, file: ClientFile, profile: Node, allowlist: Allowlist
) -> Iterator[PermissionRule]:
    for key in context.keys:
        for name, switch in profile["context_servers"][key]["tools"].members():
            if switch.value:
                yield make_name_rule(file, name, Decision.ALLOW, key, allowlist=allowlist)
            else:
                yield make_name_rule(file, name, Decision.DENY, key)


def _enables_all_servers(profile_name: str, profile: Node) -> bool:
    if setting := profile["enable_all_context_servers"]:
        return setting.value is True
    # Of the built-in profiles, only this one has every server on.
    return profile_name == "write"


CLIENT = Client(
    id="zed",
    paths=r"\.?[zZ]ed/settings\.json",
    user_files=["{config}/zed/settings.json", "{app}/Zed/settings.json"],
    markers=["tool_permissions", "context_servers"],
    server_lists=lambda root: [root["context_servers"]],
    server_spelling=ServerSpelling(reference=None),
    key_in_rule=re.compile("mcp:([^:]+):"),
    policies=_read_policies,
    setting_words=["default", *_MODES],
)
