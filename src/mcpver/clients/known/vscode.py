"""VS Code: approval settings, tool sets, and the tools of agent and prompt files."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import VSCODE_SPELLING
from mcpver.clients.documents.words import read_entries
from mcpver.clients.files import ClientFile, group_merged_files
from mcpver.clients.policy import Allowlist, ClientTool, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import read_allowlist
from mcpver.clients.tool_names import sanitize_name, spell_for_vscode
from mcpver.support.documents.node import Node

_USER_FOLDERS = ("{app}/Code*/User", "{app}/Code*/User/profiles/*")
_USER_FILES = ("settings.json", "mcp.json", "prompts/*.md", "prompts/*.toolsets.jsonc")


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    for files in group_merged_files([file for file in context.data_files if file.syntax == "json"]):
        yield Policy([rule for file in files for rule in _read_settings(context, file)], Decision.UNRULED)
    for file in context.data_files:
        if file.is_at(r"[^/]*\.toolsets\.jsonc?"):
            for _, tool_set in file.root.members():
                rules, allowlists = _read_tool_list(context, file, tool_set["tools"])
                yield Policy(rules, Decision.UNRULED, allowlists)
        elif file.syntax == "markdown" and (file.location.owners or file.root["mcp-servers"]):
            yield _read_agent(context, file)


def _read_agent(context: RuleContext, file: ClientFile) -> Policy:
    rules, allowlists = _read_tool_list(context, file, file.root["tools"])
    # Copilot's agents have a second filter, in the block of a server.
    for block, key in context.find_blocks(file.root["mcp-servers"]):
        block_rules, block_allowlists = read_allowlist(file, block["tools"], key, has_star=True)
        rules += block_rules
        allowlists += block_allowlists
    return Policy(rules, Decision.UNRULED, allowlists)


def _read_tool_list(
    context: RuleContext, file: ClientFile, names: Node
) -> tuple[list[PermissionRule], list[Allowlist]]:
    if not names:
        return [], []
    allowlist = Allowlist()
    entries = read_entries(file.text, names)
    return [_make_reference_rule(context, file, node, Decision.ALLOW, allowlist) for node in entries], [
        allowlist
    ]


def _read_settings(context: RuleContext, file: ClientFile) -> Iterator[PermissionRule]:
    settings = file.root["settings"] if file.is_at(r".*\.code-workspace") else file.root
    for key, value in settings["chat.tools.eligibleForAutoApproval"].members():
        if value.value is False:
            yield _make_reference_rule(context, file, key, Decision.ASK)
    for key, value in settings["chat.tools.global.autoApprove"].members():
        if value.value is True:
            yield _make_approval_rule(context, file, key)


def _make_reference_rule(
    context: RuleContext, file: ClientFile, node: Node, decision: Decision, allowlist: Allowlist | None = None
) -> PermissionRule:
    """Make a rule from `server/tool`, `server/*`, `server`, or a tool's name alone, which may be any server's."""
    server, slash, name = node.text.rpartition("/")

    def matches(tool: ClientTool) -> bool:
        tool_names = ("*", sanitize_name(tool.name), tool.name)
        if slash and _refers_to_key(server, tool.server):
            return name in tool_names
        return node.text in (*tool_names, _spell_server(tool.server))

    def spell(tool: ClientTool) -> str:
        if not slash:
            return sanitize_name(tool.name)
        prefix = server if _refers_to_key(server, tool.server) else _spell_server(tool.server)
        return f"{prefix}/{sanitize_name(tool.name)}"

    return PermissionRule(
        file=file,
        node=node,
        decision=decision,
        matches=matches,
        spell=spell,
        allowlist=allowlist,
        names_audited_server=bool(slash) and any(_refers_to_key(server, key) for key in context.keys),
    )


def _refers_to_key(server: str, key: str) -> bool:
    """Tell whether the server in a reference is the one with this key."""
    names = [server]
    if "/" in server:
        # A server from the gallery is `publisher/name`, as in microsoft/playwright-mcp.
        name = server.rpartition("/")[2]
        names += [name, re.sub("-mcp(-server)?$", "", name)]
    return _spell_server(key) in map(str.lower, names)


def _spell_server(key: str) -> str:
    return re.sub(r"\s+", "-", key.lower())


def _make_approval_rule(context: RuleContext, file: ClientFile, node: Node) -> PermissionRule:
    """Make a rule from a tool's id. That starts with the server's title, or in older versions with its key."""
    starts_with_key = any(node.text.startswith(spell_for_vscode(key, "")) for key in context.keys)

    def spell(tool: ClientTool) -> str:
        if starts_with_key or not tool.server_title:
            return spell_for_vscode(tool.server, tool.name)
        return spell_for_vscode(tool.server_title, tool.name)

    return PermissionRule(
        file=file,
        node=node,
        decision=Decision.ALLOW,
        matches=lambda tool: spell(tool) == node.text,
        spell=spell,
    )


CLIENT = Client(
    id="vscode",
    paths=r"\.vscode/(settings|mcp)\.json|\.github/agents/.+\.md|(\.github/\w+/)?[^/]+\.(agent|prompt|chatmode)\.md"
    r"|[^/]+\.(toolsets\.jsonc?|code-workspace)",
    user_files=[f"{folder}/{name}" for folder in _USER_FOLDERS for name in _USER_FILES],
    markers=["chat.tools.", "mcp-servers"],
    server_lists=lambda root: [
        root["servers"],
        root["mcp"]["servers"],
        root["settings"]["mcp"]["servers"],
        root["mcp-servers"],
    ],
    server_spelling=VSCODE_SPELLING,
    policies=_read_policies,
)
