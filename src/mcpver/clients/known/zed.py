"""Zed: a tool's permission, and whether a profile shows it."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext, RuleGrammar, make_name_rule, read_decision
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy

_MODES = {"deny": Decision.DENY, "confirm": Decision.ASK, "allow": Decision.ALLOW}
_KEY = RuleGrammar(lambda tool: f"mcp:{tool.server}:{tool.name}")


def _policies(reading: RuleContext) -> Iterator[Policy]:
    for file in reading.data:
        agent = file.root["agent"]
        permissions = agent["tool_permissions"]
        rules = [
            _KEY.rule(reading, file, key, decision)
            for key, own in permissions["tools"].members()
            if (decision := read_decision(_MODES, own["default"])) is not None
        ]
        fallback = _MODES.get(permissions["default"].text, Decision.ASK)
        yield Policy(rules, fallback)
        for name, profile in agent["profiles"].members():
            # Of the built-in profiles, only `write` has every server on.
            is_open = profile["enable_all_context_servers"].value is True or (
                name.text == "write" and not profile["enable_all_context_servers"]
            )
            gate = Allowlist()
            switches: list[PermissionRule] = [
                make_name_rule(file, key, Decision.ALLOW, server, gate=gate)
                if value.value
                else make_name_rule(file, key, Decision.DENY, server)
                for server in reading.keys
                for key, value in profile["context_servers"][server]["tools"].members()
            ]
            yield Policy(switches, fallback, [gate] * (not is_open), rules)


CLIENT = Client(
    id="zed",
    paths=r"\.?[zZ]ed/settings\.json",
    user_files=["{config}/zed/settings.json", "{app}/Zed/settings.json"],
    markers=["tool_permissions", "context_servers"],
    server_lists=lambda root: [root["context_servers"]],
    key_in=re.compile("mcp:([^:]+):"),
    policies=_policies,
)
