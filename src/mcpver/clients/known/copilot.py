"""GitHub Copilot CLI: flags, saved approvals, and each server's list of tools."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import ServerSpelling
from mcpver.clients.documents.words import read_flag_values
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import RuleGrammar, read_allowlist
from mcpver.clients.tool_names import spell_for_copilot_model, spell_for_copilot_rule
from mcpver.support.documents.node import Node

_PERMISSION_GRAMMAR = RuleGrammar(spell_for_copilot_rule, server_names=lambda key: [key])
_FILTER_GRAMMAR = RuleGrammar(spell_for_copilot_model)
_ALLOWS_ALL = re.compile(r"--(allow-all(-tools)?|yolo)(?![\w-])")


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    for file in context.files:
        if file.syntax == "json":
            yield from _read_config(context, file)
        for start, end in file.find_commands():
            yield _read_flags(context, file, start, end)


def _read_config(context: RuleContext, file: ClientFile) -> Iterator[Policy]:
    for block, key in context.find_blocks(file.root["mcpServers"]):
        rules, allowlists = read_allowlist(file, block["tools"], key, has_star=True)
        yield Policy(rules, Decision.ASK, allowlists)
    for _, location in file.root["locations"].members():
        approvals = [entry for entry in location["tool_approvals"].items() if entry["kind"].text == "mcp"]
        yield Policy([_make_approval_rule(context, file, entry) for entry in approvals], Decision.ASK)


def _make_approval_rule(context: RuleContext, file: ClientFile, entry: Node) -> PermissionRule:
    server, name = entry["serverName"], entry["toolName"]
    return PermissionRule(
        file=file,
        node=name or server,
        node_to_copy=entry,
        decision=Decision.ALLOW,
        matches=lambda tool: tool.server == server.text and name.text in ("", tool.name),
        spell=lambda tool: tool.name if name else tool.server,
        names_audited_server=server.text in context.keys,
        manual_reason="it is the application's own state; approve the tool when asked",
    )


def _read_flags(context: RuleContext, file: ClientFile, start: int, end: int) -> Policy:
    def read_values(flag: str) -> list[Node]:
        return list(read_flag_values(file.text, flag, start, end))

    rules = []
    for flag, decision in (("deny-tool", Decision.DENY), ("allow-tool", Decision.ALLOW)):
        rules += [_PERMISSION_GRAMMAR.make_rule(context, file, word, decision) for word in read_values(flag)]
    # With --available-tools, Copilot ignores --excluded-tools.
    available = read_values("available-tools")
    allowlist = Allowlist() if available else None
    for word in available or read_values("excluded-tools"):
        rule = _FILTER_GRAMMAR.make_rule(
            context,
            file,
            word,
            Decision.ALLOW if allowlist else Decision.DENY,
            allowlist=allowlist,
            manual_reason="the form of these names is known only from third parties",
            names_audited_server=False,
        )
        rules.append(rule)
    fallback = Decision.ALLOW if _ALLOWS_ALL.search(file.text, start, end) else Decision.ASK
    return Policy(rules, fallback, [allowlist] if allowlist else [])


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
    server_spelling=ServerSpelling(cwd=("cwd",)),
    policies=_read_policies,
    whole_server="--deny-tool {}",
)
