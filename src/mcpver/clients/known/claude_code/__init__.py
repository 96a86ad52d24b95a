"""Claude Code: its settings, hooks, subagents, skills and workflows, and the Agent SDK's options."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import DisabledList, ServerSpelling
from mcpver.clients.known.claude_code.grammar import find_grammars
from mcpver.clients.known.claude_code.hooks import read_hook_policies
from mcpver.clients.known.claude_code.permissions import read_permission_policies
from mcpver.clients.known.claude_code.server_lists import read_server_list_policies
from mcpver.clients.policy import Policy
from mcpver.support.documents.node import Node

_HOME = "{CLAUDE_CONFIG_DIR|{home}/.claude}"
_HOME_FILES = ("settings.json", "agents/**/*.md", "commands/**/*.md", "skills/*/SKILL.md")
_MANAGED_FOLDERS = (
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
    "C:/Program Files/ClaudeCode",
)
_MANAGED_FILES = ("managed-*.json", "managed-settings.d/*.json")


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    settings_files = [file for file in context.data_files if file.syntax == "json"]
    for grammar in find_grammars(context):
        yield from read_permission_policies(grammar, settings_files)
        yield from read_hook_policies(grammar)
    yield from read_server_list_policies(context, settings_files)


def _find_server_lists(root: Node) -> list[Node]:
    return [root["mcpServers"], *(project["mcpServers"] for _, project in root["projects"].members())]


CLIENT = Client(
    id="claude-code",
    paths=r"\.claude/(settings(\.local)?\.json|(agents|commands)/.+\.md|skills/.+/SKILL\.md)|\.mcp\.json"
    r"|managed-(settings|mcp)\.json|managed-settings\.d/[^/]+\.json|\.github/workflows/[^/]+\.ya?ml",
    user_files=["{CLAUDE_CONFIG_DIR|{home}}/.claude.json", *(f"{_HOME}/{name}" for name in _HOME_FILES)],
    managed_files=[f"{folder}/{name}" for folder in _MANAGED_FOLDERS for name in _MANAGED_FILES],
    managed_paths=r"/managed-(settings|mcp)(\.json|\.d/[^/]+)$",
    markers=["mcp__", "McpServers", "mcp_tool"],
    server_lists=_find_server_lists,
    server_spelling=ServerSpelling(
        disabled_lists=(
            DisabledList("disabledMcpjsonServers", applies_to=r"\.mcp\.json"),
            DisabledList("disabledMcpServers"),
            DisabledList("deniedMcpServers"),
        )
    ),
    key_in_rule=re.compile(r"\^?mcp__(\w[\w./@: -]*?)(?:__|$)"),
    policies=_read_policies,
    whole_server="mcp__{}",
)
