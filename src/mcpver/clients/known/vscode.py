"""VS Code: approval settings, tool sets, and the tools of agent and prompt files."""

import re
from collections.abc import Iterator
from typing import Any

from mcpver.clients.client import Client, RuleContext, group_merged_files, read_allowlist
from mcpver.clients.documents.node import Node
from mcpver.clients.documents.words import read_entries
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, ClientTool, Decision, PermissionRule, Policy
from mcpver.diff.acceptance.limits import sanitize_name

_USER = "{app}/Code*/User"


def _policies(reading: RuleContext) -> Iterator[Policy]:
    for files in group_merged_files([file for file in reading.data if file.syntax == "json"]):
        yield Policy([rule for file in files for rule in _settings(reading, file)], Decision.UNRULED)
    for file in reading.data:
        if file.is_at(r"[^/]*\.toolsets\.jsonc?"):
            yield from (_filter(reading, file, own["tools"], [], []) for _, own in file.root.members())
        elif file.syntax == "markdown" and (file.place.owners or file.root["mcp-servers"]):
            # Copilot's agents have a second filter, in the block of a server.
            nested = [
                read_allowlist(file, own["tools"], key, has_star=True)
                for own, key in reading.blocks(file.root["mcp-servers"])
            ]
            yield _filter(
                reading,
                file,
                file.root["tools"],
                [r for n in nested for r in n[0]],
                [g for n in nested for g in n[1]],
            )


def _filter(
    reading: RuleContext, file: ClientFile, names: Node, rules: list[PermissionRule], gates: list[Allowlist]
) -> Policy:
    gate = Allowlist()
    own = [
        _reference(reading, file, node, Decision.ALLOW, gate=gate) for node in read_entries(file.text, names)
    ]
    return Policy(own + rules, Decision.UNRULED, [gate] * bool(names) + gates)


def _settings(reading: RuleContext, file: ClientFile) -> Iterator[PermissionRule]:
    settings = file.root["settings"] if file.is_at(r".*\.code-workspace") else file.root
    for key, value in settings["chat.tools.eligibleForAutoApproval"].members():
        if value.value is False:
            yield _reference(reading, file, key, Decision.ASK)
    for key, value in settings["chat.tools.global.autoApprove"].members():
        if value.value is True:
            yield _approval(reading, file, key)


def _reference(
    reading: RuleContext, file: ClientFile, node: Node, decision: Decision, **options: Any
) -> PermissionRule:
    """`server/tool`, `server/*`, `server`, or a tool's name alone, which may be any server's."""
    segment, slash, name = node.text.rpartition("/")

    def matches(tool: ClientTool) -> bool:
        if slash and _is_server(segment, tool.server):
            return name in ("*", sanitize_name(tool.name), tool.name)
        return node.text in ("*", _label(tool.server), sanitize_name(tool.name), tool.name)

    def spell(tool: ClientTool) -> str:
        server = segment if _is_server(segment, tool.server) else _label(tool.server)
        return f"{server}/" * bool(slash) + sanitize_name(tool.name)

    is_ours = bool(slash) and any(_is_server(segment, key) for key in reading.keys)
    return PermissionRule(
        file=file, node=node, decision=decision, matches=matches, spell=spell, is_ours=is_ours, **options
    )


def _is_server(segment: str, key: str) -> bool:
    """A gallery's server is `publisher/name`, as in github/github-mcp-server and microsoft/playwright-mcp."""
    name = re.sub("-mcp(-server)?$", "", segment.rpartition("/")[2]) if "/" in segment else segment
    return _label(key) in (segment.lower(), name.lower(), segment.rpartition("/")[2].lower())


def _label(key: str) -> str:
    return re.sub(r"\s+", "-", key.lower())


def _approval(reading: RuleContext, file: ClientFile, node: Node) -> PermissionRule:
    """An id starts with what the server calls itself, or in older versions with its key."""
    is_by_key = node.text.startswith(tuple(_id(key, "") for key in reading.keys))

    def spell(tool: ClientTool) -> str:
        return _id(tool.server if is_by_key else tool.announced or tool.server, tool.name)

    return PermissionRule(
        file=file,
        node=node,
        decision=Decision.ALLOW,
        matches=lambda tool: spell(tool) == node.text,
        spell=spell,
    )


def _id(server: str, tool: str) -> str:
    return f"mcp_{re.sub(r'[^a-z0-9_.-]+', '_', server.lower())[:13]}_{sanitize_name(tool)}".replace(
        ".", "_"
    )[:64]


CLIENT = Client(
    id="vscode",
    paths=r"\.vscode/(settings|mcp)\.json|\.github/agents/.+\.md|(\.github/\w+/)?[^/]+\.(agent|prompt|chatmode)\.md"
    r"|[^/]+\.(toolsets\.jsonc?|code-workspace)",
    user_files=[
        f"{folder}/{name}"
        for folder in (_USER, f"{_USER}/profiles/*")
        for name in ("settings.json", "mcp.json", "prompts/*.md", "prompts/*.toolsets.jsonc")
    ],
    markers=["chat.tools.", "mcp-servers"],
    server_lists=lambda root: [root["servers"], root["mcp"]["servers"], root["mcp-servers"]],
    policies=_policies,
)
