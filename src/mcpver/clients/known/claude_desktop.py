"""Claude Desktop's toggles. Their format is undocumented, so any name that is listed, or false, counts as off."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import ServerSpelling
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Decision, PermissionRule, Policy
from mcpver.support.documents.node import Node


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    for file in context.data_files:
        if file.is_at(r"mcp-user-tool-toggles\.json"):
            nodes = list(file.root.walk())
            names = [key for node in nodes for key, value in node.members() if value.value is False]
            names += [name for node in nodes for name in node.strings()]
            yield Policy([_make_toggle_rule(context, file, name) for name in names], Decision.UNRULED)


def _make_toggle_rule(context: RuleContext, file: ClientFile, node: Node) -> PermissionRule:
    *prefixes, name = re.split("__|[:/]", node.text)
    possible_keys = {*prefixes, *node.enclosing_keys()}
    is_other_server = bool(possible_keys & context.other_keys) and possible_keys.isdisjoint(context.keys)
    return PermissionRule(
        file=file,
        node=node,
        decision=Decision.DENY,
        matches=lambda tool: tool.name == name and not is_other_server,
        noun="toggle",
        manual_reason="switch the new tool off in Claude Desktop; this file is its own state",
    )


CLIENT = Client(
    id="claude-desktop",
    paths=r"mcp-user-tool-toggles\.json|claude_desktop_config\.json",
    user_files=["{app}/Claude/mcp-user-tool-toggles.json", "{app}/Claude/claude_desktop_config.json"],
    server_lists=lambda root: [root["mcpServers"]],
    server_spelling=ServerSpelling(reference=None),
    policies=_read_policies,
)
