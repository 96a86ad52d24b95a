"""The names that a server goes by in Claude Code: its key, or one with the prefix of a plugin or a connector."""

import re
from collections.abc import Iterator

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.known.claude_code.grammar import ClaudeGrammar
from mcpver.clients.known.claude_code.plugins import find_plugin_names, is_also_project
from mcpver.clients.tool_names import sanitize_name
from mcpver.support.documents.node import Node

_PREFIXED_SERVER = re.compile(r"mcp__((?:plugin|claude_ai)_[\w-]{1,200}?)(?=__|[^\w-]|$)")


def find_server_lists(root: Node) -> list[Node]:
    """Find the maps in a file that list servers by key."""
    return [root["mcpServers"], *(project["mcpServers"] for _, project in root["projects"].members())]


def find_entries(context: RuleContext) -> Iterator[tuple[ClientFile, Node]]:
    """Find the audited server's entries in the lists of servers."""
    for file in context.data_files:
        for servers in find_server_lists(file.root):
            for block in context.find_blocks(servers):
                yield file, block.node


def find_grammars(context: RuleContext) -> list[ClaudeGrammar]:
    """Give a grammar for each name that the server is configured under, or that the rules know it by."""
    plugin_names = find_plugin_names(context.files, context.key)
    prefixed_names = sorted({*plugin_names.values(), *_find_names_in_rules(context)})
    is_listed_plainly = any(
        file not in plugin_names or is_also_project(file, context.files) for file, _ in find_entries(context)
    )
    if plugin_names and not is_listed_plainly:
        return [ClaudeGrammar(context, name, is_only_prefixed=True) for name in prefixed_names]
    return [ClaudeGrammar(context), *(ClaudeGrammar(context, name) for name in prefixed_names)]


def _find_names_in_rules(context: RuleContext) -> Iterator[str]:
    key = sanitize_name(context.key).lower()
    own_name = re.compile(rf"(plugin_.+|claude_ai)_{re.escape(key)}")
    # A plugin's name may have underscores, so plugin_kit_my_notes could be `notes` as well as `my_notes`.
    other_endings = [f"_{sanitize_name(other).lower()}" for other in context.other_keys]
    longer_endings = tuple(
        ending for ending in other_endings if ending.endswith(f"_{key}") and ending != f"_{key}"
    )
    found = {name for file in context.files for name in _PREFIXED_SERVER.findall(file.text)}
    for name in found - {sanitize_name(key) for key in context.keys}:
        if own_name.fullmatch(name.lower()) and not name.lower().endswith(longer_endings):
            yield name
