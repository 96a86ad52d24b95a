"""Copilot CLI's lists of servers, its saved approvals, and the settings of the user and the administrator."""

from collections.abc import Sequence

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.known.copilot.grammar import (
    MANAGED_DEFAULT_RANK,
    MANAGED_GRANT_RANK,
    RESTRICTION_RANK,
    spell_approved_name,
)
from mcpver.clients.policy import FILTER_RANK, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import (
    DECISION_WORDS,
    RuleGrammar,
    make_built_in_rule,
    make_key_rule,
    make_name_rule,
    read_allowlist,
)
from mcpver.clients.tool_names import spell_copilot_tool_part
from mcpver.support.documents.node import NOTHING, Node

_MANAGED_GRAMMAR = RuleGrammar(
    lambda key, name: f"Mcp({key}/{spell_copilot_tool_part(key, name)})",
    wildcards="*",
    server_names=lambda key: [f"Mcp({key})"],
)


def find_servers(root: Node) -> Node:
    """Find the map of servers in a file. A project's list may leave the key `mcpServers` out."""
    if root["mcpServers"]:
        return root["mcpServers"]
    is_bare_list = all(entry.either("command", "url") for _, entry in root.members())
    return root if is_bare_list and not root["statusLine"] else NOTHING


def is_only_for_copilot(file: ClientFile) -> bool:
    """Tell whether a file shows that Copilot CLI is in use, unlike one that other clients read too."""
    return file.location.owners == {"copilot"}


def read_server_list(context: RuleContext, files: Sequence[ClientFile]) -> Policy:
    """Read the block of the audited server that wins among files that the client loads together."""
    with_block = [file for file in files if context.find_blocks(find_servers(file.root))]
    if not with_block:
        return Policy([], Decision.ASK)
    # Files come in the order of their precedence: the user's, then .github/mcp.json, then .mcp.json.
    file = with_block[-1]
    return read_server_block(
        context, file, find_servers(file.root), is_in_use=any(map(is_only_for_copilot, files))
    )


def read_server_block(context: RuleContext, file: ClientFile, servers: Node, *, is_in_use: bool) -> Policy:
    """Read the filters in the audited server's block. If the client is in use, add what it does by default."""
    rules: list[PermissionRule] = []
    allowlists = []
    for block, key in context.find_blocks(servers):
        listed, block_allowlists = read_allowlist(file, block["tools"], key, has_star=True)
        rules += listed
        allowlists += block_allowlists
        # At an unknown path, this key is more likely to be Gemini CLI's.
        if file.location.owners or is_in_use:
            rules += [
                make_name_rule(file, node, Decision.DENY, key) for node in block["excludeTools"].strings()
            ]
        if is_in_use:
            shown_as = "runs a read-only tool without asking"
            node = block.key or block
            rules.append(
                make_built_in_rule(
                    file, node, Decision.ALLOW, lambda tool: tool.is_read_only, shown_as, rank=-1
                )
            )
    return Policy(rules, Decision.ASK, allowlists)


def read_settings(context: RuleContext, file: ClientFile) -> list[PermissionRule]:
    """Read the servers that a settings file turns off, and an administrator's rules."""
    keys = file.root["disabledMcpServers"].strings()
    rules = []
    if file.location.level == "managed":
        keys += [
            entry["serverName"] for entry in file.root["deniedMcpServers"].items() if entry["serverName"]
        ]
        rules = _read_managed_permissions(context, file)
    return rules + [make_key_rule(file, key, Decision.DENY, rank=FILTER_RANK) for key in keys]


def _read_managed_permissions(context: RuleContext, file: ClientFile) -> list[PermissionRule]:
    permissions = file.root["permissions"]
    rules = []
    for word, decision in DECISION_WORDS.items():
        rank = MANAGED_GRANT_RANK if decision is Decision.ALLOW else RESTRICTION_RANK
        for node in permissions[word].strings():
            if node.text.startswith("Mcp("):
                rules.append(_MANAGED_GRAMMAR.make_rule(context, file, node, decision, rank=rank))
    if rules:
        shown_as = "asks about every MCP tool that no managed rule covers"
        rules.append(
            make_built_in_rule(
                file, permissions, Decision.ASK, lambda _: True, shown_as, rank=MANAGED_DEFAULT_RANK
            )
        )
    return rules


def read_approvals(context: RuleContext, file: ClientFile) -> dict[str, list[PermissionRule]]:
    """Read the saved approvals, by the folder that they are for."""
    by_folder = {}
    for folder, location in file.root["locations"].members():
        entries = [entry for entry in location["tool_approvals"].items() if entry["kind"].text == "mcp"]
        by_folder[folder.text] = [_make_approval_rule(context, file, entry) for entry in entries]
    return by_folder


def _make_approval_rule(context: RuleContext, file: ClientFile, entry: Node) -> PermissionRule:
    server, name = entry["serverName"], entry["toolName"]
    return PermissionRule(
        file=file,
        node=name or server,
        node_to_copy=entry,
        decision=Decision.ALLOW,
        matches=lambda tool: tool.server == server.text and name.text in ("", spell_approved_name(tool)),
        spell=lambda tool: spell_approved_name(tool) if name else tool.server,
        names_audited_server=server.text in context.keys,
        manual_reason="it is the application's own state; approve the tool when asked",
    )
