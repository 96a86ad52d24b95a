"""Claude Desktop's toggles. Their format is undocumented, so any name that is listed, or false, is taken to be off."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.documents.node import Node
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Decision, PermissionRule, Policy


def _policies(reading: RuleContext) -> Iterator[Policy]:
    for file in reading.data:
        if file.is_at(r"mcp-user-tool-toggles\.json"):
            nodes = list(file.root.walk())
            names = [key for node in nodes for key, value in node.members() if value.value is False]
            names += [name for node in nodes for name in node.strings()]
            yield Policy([_rule(reading, file, name) for name in names], Decision.UNRULED)


def _rule(reading: RuleContext, file: ClientFile, node: Node) -> PermissionRule:
    *front, name = re.split("__|[:/]", node.text)
    around = {*front, *(holder.key.text for holder in node.ancestors() if holder.key is not None)}
    is_foreign = not around.isdisjoint(reading.other_keys) and around.isdisjoint(reading.keys)
    return PermissionRule(
        file=file,
        node=node,
        decision=Decision.DENY,
        matches=lambda tool: tool.name == name and not is_foreign,
        noun="toggle",
        by_hand="switch the new tool off in Claude Desktop; this file is its own state",
    )


CLIENT = Client(
    id="claude-desktop",
    paths=r"mcp-user-tool-toggles\.json|claude_desktop_config\.json",
    user_files=["{app}/Claude/mcp-user-tool-toggles.json", "{app}/Claude/claude_desktop_config.json"],
    server_lists=lambda root: [root["mcpServers"]],
    policies=_policies,
)
