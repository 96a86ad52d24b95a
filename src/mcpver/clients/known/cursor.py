"""Cursor: the editor's allowlist, and the CLI's permissions. Either block may stand in either file."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext, RuleGrammar, group_merged_files
from mcpver.clients.policy import Decision, Policy

_EDITOR = RuleGrammar(lambda tool: f"{tool.server}:{tool.name}", "*", ignores_case=True)
# Cursor's own name for a server in the user's list.
_EDITOR_USER = RuleGrammar(lambda tool: f"user-{tool.server}:{tool.name}", "*", ignores_case=True)
_CLI = RuleGrammar(lambda tool: f"Mcp({tool.server}:{tool.name})", "*")


def _policies(reading: RuleContext) -> Iterator[Policy]:
    for files in group_merged_files(reading.data):
        yield Policy(
            [
                (_EDITOR_USER if _is_prefixed(reading, node.text) else _EDITOR).rule(
                    reading, file, node, Decision.ALLOW
                )
                for file in files
                for node in file.names(file.root["mcpAllowlist"])
                if ":" in node.text
            ],
            Decision.ASK,
        )
    # A project's lists are said to replace the user's, so neither may hide a stale rule of the other.
    for file in reading.data:
        rules = [
            _CLI.rule(reading, file, node, decision)
            for key, decision in (("deny", Decision.DENY), ("allow", Decision.ALLOW))
            for node in file.names(file.root["permissions"][key])
            if node.text.startswith("Mcp(") and ":" in node.text
        ]
        yield Policy(rules, Decision.ASK)


def _is_prefixed(reading: RuleContext, entry: str) -> bool:
    return entry.lower().startswith(tuple(f"user-{key}:".lower() for key in reading.keys))


CLIENT = Client(
    id="cursor",
    paths=r"\.cursor/(permissions|cli|cli-config|mcp)\.json",
    user_files=[
        *(f"{{home}}/.cursor/{name}.json" for name in ("permissions", "mcp")),
        *(
            f"{folder}/cli-config.json"
            for folder in ("{CURSOR_CONFIG_DIR|{home}/.cursor}", "{config}/cursor")
        ),
    ],
    markers=["mcpAllowlist", "Mcp("],
    server_lists=lambda root: [root["mcpServers"]],
    key_in=re.compile(r"Mcp\(([^:*]+):"),
    policies=_policies,
    whole_server="Mcp({}:*)",
)
