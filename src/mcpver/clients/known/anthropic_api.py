"""The Anthropic API's toolsets, and those of Managed Agents. In JSON, Python or TypeScript."""

from collections.abc import Iterator
from typing import Any

from mcpver.clients.client import Client, Reading, decision_in, default_rule, only, raw_rule
from mcpver.clients.documents.node import Node
from mcpver.clients.files import File
from mcpver.clients.policy import Decision, Gate, Policy

_PERMISSIONS = {"always_allow": Decision.ALLOW, "always_ask": Decision.ASK}


def _policies(reading: Reading) -> Iterator[Policy]:
    for file in reading.files:
        for node in file.root.walk():
            if node["type"].text == "mcp_toolset" and node["mcp_server_name"].text in ("", *reading.keys):
                yield _toolset(file, node)
            elif node["tool_configuration"] and node["name"].text in reading.keys:
                rules, gates = only(file, node["tool_configuration"]["allowed_tools"], None)
                yield Policy(rules, Decision.ALLOW, gates)


def _toolset(file: File, toolset: Node) -> Policy:
    defaults, configs, gate = toolset["default_config"], toolset["configs"], Gate()
    is_closed, is_ours = defaults["enabled"].value is False, bool(toolset["mcp_server_name"].text)
    rules = []
    # Managed Agents has a list where the Messages API has a map.
    for name, config in configs.members() or [(entry["name"], entry) for entry in configs.items()]:
        options: dict[str, Any] = {"unit": config, "is_ours": is_ours}
        if config["enabled"].value is False:
            rules.append(raw_rule(file, name, Decision.DENY, None, **options))
        elif config["enabled"].value is True and is_closed:
            rules.append(raw_rule(file, name, Decision.ALLOW, None, gate=gate, **options))
        if (decision := decision_in(_PERMISSIONS, config["permission_policy"]["type"])) is not None:
            rules.append(raw_rule(file, name, decision, None, rank=1, **options))
    usual = defaults["permission_policy"]["type"]
    if usual.text == "always_allow" and is_ours:
        rules.append(default_rule(file, usual, Decision.ALLOW, None))
    return Policy(rules, Decision.ASK if configs.is_list or usual else Decision.ALLOW, [gate] * is_closed)


CLIENT = Client(
    id="anthropic-api",
    markers=["mcp_toolset", "tool_configuration"],
    policies=_policies,
    whole_server='"default_config": {{"enabled": false}}',
)
