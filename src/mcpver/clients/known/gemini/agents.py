"""The tools of a Gemini CLI subagent."""

from mcpver.clients.client import RuleContext
from mcpver.clients.documents.words import read_entries
from mcpver.clients.files import ClientFile, select_shared_files
from mcpver.clients.known.gemini.grammar import make_tool_rule
from mcpver.clients.known.gemini.projects import EXTENSION_MANIFEST
from mcpver.clients.known.gemini.rule_group import RuleGroup
from mcpver.clients.known.gemini.settings import Setting, read_server_filters
from mcpver.clients.policy import Allowlist, Decision


def read_agent(context: RuleContext, file: ClientFile) -> list[RuleGroup]:
    """Read the filters in a subagent's frontmatter."""
    servers, names = file.root["mcp_servers"], file.root["tools"]
    if context.find_blocks(servers):
        # `tools` picks among the parent's tools only. The agent gets those of its own servers anyway.
        own = read_server_filters(context, Setting(file, servers), "include_tools", "exclude_tools")
        return [own, *_read_extension_filters(context)]
    if not names or not file.location.owners:
        return []
    allowlist = Allowlist()
    entries = read_entries(file.text, names)
    rules = [make_tool_rule(context, file, node, Decision.ALLOW, allowlist=allowlist) for node in entries]
    return [RuleGroup(rules, [allowlist])]


def _read_extension_filters(context: RuleContext) -> list[RuleGroup]:
    """Read the installed extensions' blocks. An agent's own block is merged with them, whatever the settings have."""
    manifests = [file for file in select_shared_files(context.files) if file.is_at(EXTENSION_MANIFEST)]
    return [read_server_filters(context, Setting(file, file.root["mcpServers"])) for file in manifests]
