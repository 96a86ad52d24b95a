"""Claude Code: its settings, hooks, subagents, skills and workflows, and the Agent SDK's options."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import DisabledList, ServerSpelling
from mcpver.clients.files import FileProblem
from mcpver.clients.known.claude_code.grammar import ClaudeGrammar
from mcpver.clients.known.claude_code.hooks import (
    drop_disabled_hooks,
    read_hook_policies,
    read_sdk_hook_policies,
)
from mcpver.clients.known.claude_code.permissions import read_permission_policies, split_by_arguments
from mcpver.clients.known.claude_code.plugins import (
    INSTALLED_PATHS,
    drop_unused_plugins,
    find_installed_server_lists,
    is_installed_copy,
)
from mcpver.clients.known.claude_code.server_lists import read_server_list_policies
from mcpver.clients.known.claude_code.server_names import find_grammars, find_server_lists
from mcpver.clients.known.claude_code.setting_rules import read_permissions
from mcpver.clients.known.claude_code.settings import (
    Settings,
    find_ignored_files,
    find_inline_settings,
    find_wrong_value,
)
from mcpver.clients.policy import Decision, Policy

_HOME = "{CLAUDE_CONFIG_DIR|{home}/.claude}"
_FRONTMATTER_FILES = ("agents/**/*.md", "commands/**/*.md", "skills/*/SKILL.md")
_PLUGIN_FILES = (".claude-plugin/plugin.json", ".mcp.json", "hooks/hooks.json", *_FRONTMATTER_FILES)
_HOME_FILES = (
    "settings.json",
    *_FRONTMATTER_FILES,
    "plugins/installed_plugins.json",
    *(f"plugins/cache/*/*/*/{name}" for name in _PLUGIN_FILES),
)
_MANAGED_FOLDERS = (
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
    "C:/Program Files/ClaudeCode",
)
_MANAGED_FILES = ("managed-*.json", "managed-settings.d/*.json")


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    context = replace(context, files=drop_unused_plugins(context.files))
    for policy in _read_all_policies(context):
        for rule in policy.rules:
            if not rule.manual_reason and is_installed_copy(rule.file):
                rule.manual_reason = "it is an installed plugin, which an update overwrites"
        yield policy


def _read_all_policies(context: RuleContext) -> Iterator[Policy]:
    ignored_files = find_ignored_files(context.files)
    ignored = [(Settings(file, file.root), mistake) for file, mistake in ignored_files.items()]
    loaded = [Settings(file, file.root) for file in context.data_files if file not in ignored_files]
    settings_files = [file for file, _ in loaded if file.syntax == "json"]
    for file in context.files:
        for settings in find_inline_settings(file):
            if mistake := find_wrong_value(settings):
                ignored.append((settings, mistake))
            else:
                loaded.append(settings)
    for grammar in find_grammars(context):
        yield from read_permission_policies(grammar, settings_files)
        yield from read_hook_policies(grammar, drop_disabled_hooks(loaded))
        yield from read_sdk_hook_policies(grammar)
        for settings, mistake in ignored:
            policies = [replace(policy, voided_by=mistake) for policy in _read_alone(grammar, settings)]
            rules = [rule for policy in policies for rule in policy.rules]
            if not mistake.setting and any(rule.names_audited_server or "*" in rule.entry for rule in rules):
                context.problems.append(FileProblem(mistake.file, mistake.node.start, mistake.cause))
            yield from policies
    yield from read_server_list_policies(context, settings_files)


def _read_alone(grammar: ClaudeGrammar, settings: Settings) -> Iterator[Policy]:
    """Read the policies that ignored settings would give once they are corrected."""
    yield from split_by_arguments(Policy(read_permissions(grammar, *settings), Decision.UNRULED))
    yield from read_hook_policies(grammar, [settings])
    yield from read_server_list_policies(grammar.context, [settings.file])


CLIENT = Client(
    id="claude-code",
    paths=r"\.claude/(settings(\.local)?\.json|(agents|commands)/.+\.md|skills/.+/SKILL\.md)|\.mcp\.json"
    r"|\.claude-plugin/plugin\.json"
    r"|managed-(settings|mcp)\.json|managed-settings\.d/[^/]+\.json|\.github/workflows/[^/]+\.ya?ml",
    user_files=["{CLAUDE_CONFIG_DIR|{home}}/.claude.json", *(f"{_HOME}/{name}" for name in _HOME_FILES)],
    managed_files=[f"{folder}/{name}" for folder in _MANAGED_FOLDERS for name in _MANAGED_FILES],
    managed_paths=r"/managed-(settings|mcp)(\.json|\.d/[^/]+)$",
    markers=["mcp__", "McpServers", "mcp_tool"],
    server_lists=find_server_lists,
    unlisted_paths=INSTALLED_PATHS,
    find_plugin_lists=find_installed_server_lists,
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
