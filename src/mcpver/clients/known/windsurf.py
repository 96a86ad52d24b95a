"""Windsurf, now Devin: the blocks of its servers, and its permissions."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import ServerSpelling
from mcpver.clients.files import ClientFile, group_merged_files
from mcpver.clients.policy import FILTER_RANK, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import DECISION_WORDS, RuleGrammar, read_block_rules
from mcpver.clients.tool_names import join_mcp_name

_BLOCK_LISTS = {"alwaysAllow": Decision.ALLOW, "autoApprove": Decision.ALLOW, "disabledTools": Decision.DENY}
_EVERY_SERVER = "mcp__*"
_GRAMMAR = RuleGrammar(join_mcp_name, server_names=lambda key: [join_mcp_name(key, "*"), _EVERY_SERVER])


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    reason = "this format is known only from third parties"
    for files in group_merged_files(context.data_files):
        rules = []
        for precedence, file in enumerate(files):
            rules += read_block_rules(context, file, _BLOCK_LISTS, manual_reason=reason)
            rules += _read_permissions(context, file, precedence)
        yield Policy(rules, Decision.ASK)


def _read_permissions(context: RuleContext, file: ClientFile, precedence: int) -> Iterator[PermissionRule]:
    prefixes = tuple(join_mcp_name(key, "") for key in context.keys)
    for key, decision in DECISION_WORDS.items():
        for node in file.read_names(file.root["permissions"][key]):
            rank = _rank_rule(node.text, decision, precedence)
            names_server = node.text.startswith(prefixes)
            yield _GRAMMAR.make_rule(
                context, file, node, decision, rank=rank, names_audited_server=names_server
            )


def _rank_rule(entry: str, decision: Decision, file_precedence: int) -> float:
    """Rank a rule. A deny always wins, then the later file, then the more specific rule, then allow over ask."""
    if decision is Decision.DENY:
        return FILTER_RANK
    rank = 10 * file_precedence
    if "*" not in entry:
        rank += 4
    elif entry != _EVERY_SERVER:
        rank += 2
    if decision is Decision.ALLOW:
        rank += 1
    return rank


CLIENT = Client(
    id="windsurf",
    paths=r"\.devin/(mcp_config|config(\.local)?)\.json|(\.codeium/windsurf|\.windsurf)/mcp_config\.json",
    user_files=[
        "{home}/.codeium/windsurf/mcp_config.json",
        "{config}/devin/*config.json",
        "{app}/devin/*config.json",
    ],
    server_lists=lambda root: [root["mcpServers"]],
    server_spelling=ServerSpelling(
        url=("url", "serverUrl"),
        reference=re.compile(r"\$\{(?:env:(?P<name>\w+)|file:(?P<file>[^{}]+))\}"),
        unset_variable_is_empty=True,
    ),
    policies=_read_policies,
    whole_server="mcp__{}__*",
)
