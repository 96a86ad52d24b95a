"""GitHub Copilot CLI: flags, saved approvals, and each server's list of tools."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext, RuleGrammar, read_allowlist
from mcpver.clients.documents.node import Node
from mcpver.clients.documents.words import read_flag_values
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy

_PERMISSION = RuleGrammar(lambda tool: f"{tool.server}({tool.name})", synonyms=lambda tool: [tool.server])
_MODEL_FACING = RuleGrammar(lambda tool: re.sub(r"[^A-Za-z0-9_-]", "-", f"{tool.server}-{tool.name}")[:64])


def _policies(reading: RuleContext) -> Iterator[Policy]:
    for file in reading.files:
        if file.syntax == "json":
            for block, key in reading.blocks(file.root["mcpServers"]):
                rules, gates = read_allowlist(file, block["tools"], key, has_star=True)
                yield Policy(rules, Decision.ASK, gates)
            for _, location in file.root["locations"].members():
                approvals = [
                    entry for entry in location["tool_approvals"].items() if entry["kind"].text == "mcp"
                ]
                yield Policy([_approval(reading, file, entry) for entry in approvals], Decision.ASK)
        for start, end in file.commands():
            yield _flags(reading, file, start, end)


def _approval(reading: RuleContext, file: ClientFile, entry: Node) -> PermissionRule:
    server, name = entry["serverName"], entry["toolName"]
    return PermissionRule(
        file=file,
        node=name or server,
        unit=entry,
        decision=Decision.ALLOW,
        matches=lambda tool: tool.server == server.text and name.text in ("", tool.name),
        spell=lambda tool: tool.name if name else tool.server,
        is_ours=server.text in reading.keys,
        by_hand="it is the application's own state; approve the tool when asked",
    )


def _flags(reading: RuleContext, file: ClientFile, start: int, end: int) -> Policy:
    def words(flag: str) -> list[Node]:
        return list(read_flag_values(file.text, flag, start, end))

    gate, available = Allowlist(), words("available-tools")
    rules = [_PERMISSION.rule(reading, file, word, Decision.DENY) for word in words("deny-tool")]
    rules += [_PERMISSION.rule(reading, file, word, Decision.ALLOW) for word in words("allow-tool")]
    options = {"by_hand": "the form of these names is known only from third parties", "is_ours": False}
    rules += [
        _MODEL_FACING.rule(reading, file, word, Decision.ALLOW, gate=gate, **options) for word in available
    ]
    if not available:
        rules += [
            _MODEL_FACING.rule(reading, file, word, Decision.DENY, **options)
            for word in words("excluded-tools")
        ]
    allows_all = re.search(r"--(allow-all(-tools)?|yolo)(?![\w-])", file.text[start:end])
    return Policy(rules, Decision.ALLOW if allows_all else Decision.ASK, [gate] * bool(available))


CLIENT = Client(
    id="copilot",
    paths=r"\.copilot/(permissions|mcp)-config\.json|\.mcp\.json|\.github/(mcp\.json|workflows/[^/]+\.ya?ml)",
    user_files=["{COPILOT_HOME|{home}/.copilot}/*-config.json"],
    markers=[
        "--allow-tool",
        "--deny-tool",
        "--available-tools",
        "--excluded-tools",
        "tool_approvals",
        "mcpServers",
    ],
    server_lists=lambda root: [root["mcpServers"]],
    policies=_policies,
    whole_server="--deny-tool {}",
)
