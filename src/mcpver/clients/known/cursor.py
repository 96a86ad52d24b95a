"""Cursor: the editor's allowlist, and the CLI's permissions. Either block may stand in either file."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import VSCODE_SPELLING
from mcpver.clients.files import ClientFile, group_merged_files
from mcpver.clients.policy import Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import RuleGrammar
from mcpver.clients.tool_names import spell_for_cursor

_EDITOR_GRAMMAR = RuleGrammar(spell_for_cursor, "*", ignores_case=True)
# Cursor puts `user-` before the key of a server from the user's own list.
_USER_GRAMMAR = RuleGrammar(lambda key, name: spell_for_cursor(f"user-{key}", name), "*", ignores_case=True)
_CLI_GRAMMAR = RuleGrammar(lambda key, name: f"Mcp({spell_for_cursor(key, name)})", "*")


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    for files in group_merged_files(context.data_files):
        yield Policy([rule for file in files for rule in _read_editor_rules(context, file)], Decision.ASK)
    # A project's lists are said to replace the user's, so neither may hide a stale rule of the other.
    for file in context.data_files:
        yield Policy(list(_read_cli_rules(context, file)), Decision.ASK)


def _read_editor_rules(context: RuleContext, file: ClientFile) -> Iterator[PermissionRule]:
    user_prefixes = tuple(_USER_GRAMMAR.spell_name(key, "").lower() for key in context.keys)
    for node in file.read_names(file.root["mcpAllowlist"]):
        if ":" in node.text:
            grammar = _USER_GRAMMAR if node.text.lower().startswith(user_prefixes) else _EDITOR_GRAMMAR
            yield grammar.make_rule(context, file, node, Decision.ALLOW)


def _read_cli_rules(context: RuleContext, file: ClientFile) -> Iterator[PermissionRule]:
    for key, decision in (("deny", Decision.DENY), ("allow", Decision.ALLOW)):
        for node in file.read_names(file.root["permissions"][key]):
            if node.text.startswith("Mcp(") and ":" in node.text:
                yield _CLI_GRAMMAR.make_rule(context, file, node, decision)


CLIENT = Client(
    id="cursor",
    paths=r"\.cursor/(permissions|cli|cli-config|mcp)\.json",
    user_files=[
        "{home}/.cursor/permissions.json",
        "{home}/.cursor/mcp.json",
        "{CURSOR_CONFIG_DIR|{home}/.cursor}/cli-config.json",
        "{config}/cursor/cli-config.json",
    ],
    markers=["mcpAllowlist", "Mcp("],
    server_lists=lambda root: [root["mcpServers"]],
    server_spelling=VSCODE_SPELLING,
    key_in_rule=re.compile(r"Mcp\(([^:*]+):"),
    policies=_read_policies,
    whole_server="Mcp({}:*)",
)
