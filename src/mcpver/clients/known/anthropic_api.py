"""The Anthropic API's toolsets, and those of Managed Agents, in JSON, Python or TypeScript."""

from collections.abc import Iterator
from typing import Any

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, Decision, Policy
from mcpver.clients.rule_builders import make_name_rule, make_server_rule, read_allowlist, read_decision
from mcpver.support.documents.node import Node

_PERMISSIONS = {"always_allow": Decision.ALLOW, "always_ask": Decision.ASK}


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    for file in context.files:
        for node in file.root.walk():
            if node["type"].text == "mcp_toolset" and node["mcp_server_name"].text in ("", *context.keys):
                yield _read_toolset(file, node)
            elif node["tool_configuration"] and node["name"].text in context.keys:
                rules, allowlists = read_allowlist(file, node["tool_configuration"]["allowed_tools"], None)
                yield Policy(rules, Decision.ALLOW, allowlists)


def _read_toolset(file: ClientFile, toolset: Node) -> Policy:
    defaults, configs = toolset["default_config"], toolset["configs"]
    allowlist = Allowlist() if defaults["enabled"].value is False else None
    # In a program, the server's name may be computed.
    is_named = bool(toolset["mcp_server_name"].text)
    rules = []
    # Managed Agents has a list where the Messages API has a map.
    for name, config in configs.members() or [(entry["name"], entry) for entry in configs.items()]:
        options: dict[str, Any] = {"node_to_copy": config, "names_audited_server": is_named}
        if config["enabled"].value is False:
            rules.append(make_name_rule(file, name, Decision.DENY, None, **options))
        elif config["enabled"].value is True and allowlist:
            rules.append(make_name_rule(file, name, Decision.ALLOW, None, allowlist=allowlist, **options))
        decision = read_decision(_PERMISSIONS, config["permission_policy"]["type"])
        if decision is not None:
            rules.append(make_name_rule(file, name, decision, None, rank=1, **options))
    default_permission = defaults["permission_policy"]["type"]
    if default_permission.text == "always_allow" and is_named:
        rules.append(make_server_rule(file, default_permission, Decision.ALLOW, None))
    fallback = Decision.ASK if configs.is_list or default_permission else Decision.ALLOW
    return Policy(rules, fallback, [allowlist] if allowlist else [])


CLIENT = Client(
    id="anthropic-api",
    markers=["mcp_toolset", "tool_configuration"],
    policies=_read_policies,
    whole_server='"default_config": {{"enabled": false}}',
    setting_words=["enabled", "permission_policy", "type", *_PERMISSIONS],
)
