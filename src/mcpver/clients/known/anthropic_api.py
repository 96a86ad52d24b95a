"""The Anthropic API's toolsets, and those of Managed Agents. In JSON, Python or TypeScript."""

from collections.abc import Iterator
from typing import Any

from mcpver.clients.client import (
    Client,
    RuleContext,
    make_name_rule,
    make_server_rule,
    read_allowlist,
    read_decision,
)
from mcpver.clients.documents.node import Node
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, Decision, Policy

_PERMISSIONS = {"always_allow": Decision.ALLOW, "always_ask": Decision.ASK}


def _policies(reading: RuleContext) -> Iterator[Policy]:
    for file in reading.files:
        for node in file.root.walk():
            if node["type"].text == "mcp_toolset" and node["mcp_server_name"].text in ("", *reading.keys):
                yield _toolset(file, node)
            elif node["tool_configuration"] and node["name"].text in reading.keys:
                rules, gates = read_allowlist(file, node["tool_configuration"]["allowed_tools"], None)
                yield Policy(rules, Decision.ALLOW, gates)


def _toolset(file: ClientFile, toolset: Node) -> Policy:
    defaults, configs, gate = toolset["default_config"], toolset["configs"], Allowlist()
    is_closed, is_ours = defaults["enabled"].value is False, bool(toolset["mcp_server_name"].text)
    rules = []
    # Managed Agents has a list where the Messages API has a map.
    for name, config in configs.members() or [(entry["name"], entry) for entry in configs.items()]:
        options: dict[str, Any] = {"unit": config, "is_ours": is_ours}
        if config["enabled"].value is False:
            rules.append(make_name_rule(file, name, Decision.DENY, None, **options))
        elif config["enabled"].value is True and is_closed:
            rules.append(make_name_rule(file, name, Decision.ALLOW, None, gate=gate, **options))
        if (decision := read_decision(_PERMISSIONS, config["permission_policy"]["type"])) is not None:
            rules.append(make_name_rule(file, name, decision, None, rank=1, **options))
    usual = defaults["permission_policy"]["type"]
    if usual.text == "always_allow" and is_ours:
        rules.append(make_server_rule(file, usual, Decision.ALLOW, None))
    return Policy(rules, Decision.ASK if configs.is_list or usual else Decision.ALLOW, [gate] * is_closed)


CLIENT = Client(
    id="anthropic-api",
    markers=["mcp_toolset", "tool_configuration"],
    policies=_policies,
    whole_server='"default_config": {{"enabled": false}}',
)
