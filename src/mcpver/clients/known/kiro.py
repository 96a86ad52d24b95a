"""Kiro: the blocks of its servers, permissions.yaml, and its agents."""

from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.files import ClientFile, group_merged_files
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import DECISION_WORDS, RuleGrammar, read_block_rules, read_decision
from mcpver.clients.tool_names import spell_for_kiro
from mcpver.support.documents.node import Node

_BLOCK_LISTS = {"autoApprove": Decision.ALLOW, "disabledTools": Decision.DENY}
_PERMISSION_GRAMMAR = RuleGrammar(spell_for_kiro, "*")
_AGENT_GRAMMAR = RuleGrammar(
    lambda key, name: f"@{spell_for_kiro(key, name)}", "*?", lambda key: [f"@{key}", "@mcp"]
)
_AGENT_PATHS = r"\.kiro/agents/.+\.(json|md)"


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    agents = [file for file in context.data_files if file.is_at(_AGENT_PATHS)]
    for files in group_merged_files([file for file in context.data_files if file not in agents]):
        yield from _read_settings(context, files)
    for file in agents:
        yield _read_agent(context, file)


def _read_settings(context: RuleContext, files: list[ClientFile]) -> Iterator[Policy]:
    rules = [rule for file in files for rule in _read_permissions(context, file, file.root["rules"])]
    with_block = [
        file for file in files if file.location.owners and context.find_blocks(file.root["mcpServers"])
    ]
    if not with_block:
        yield Policy(rules, Decision.ASK)
    # A project's block replaces the user's, which still decides elsewhere.
    for file in with_block:
        yield Policy(
            rules + read_block_rules(context, file, _BLOCK_LISTS, star_approves_all=True), Decision.ASK
        )


def _read_agent(context: RuleContext, file: ClientFile) -> Policy:
    allowlist = Allowlist()
    rules = []
    for node in file.root["tools"].strings():
        names_server = node.text.startswith(f"@{context.key}/")
        rule = _AGENT_GRAMMAR.make_rule(
            context, file, node, Decision.ALLOW, allowlist=allowlist, names_audited_server=names_server
        )
        rules.append(rule)
    for node in file.root["allowedTools"].strings():
        if node.text != "*":
            rules.append(_AGENT_GRAMMAR.make_rule(context, file, node, Decision.ALLOW))
    rules += _read_permissions(context, file, file.root["permissions"]["rules"])
    rules += read_block_rules(context, file, _BLOCK_LISTS, star_approves_all=True)
    return Policy(rules, Decision.ASK, [allowlist] if file.root["tools"].is_list else [])


def _read_permissions(context: RuleContext, file: ClientFile, entries: Node) -> Iterator[PermissionRule]:
    for entry in entries.items():
        decision = read_decision(DECISION_WORDS, entry["effect"])
        if decision is not None and entry["capability"].text in ("mcp", "all"):
            yield from _read_permission(context, file, entry, decision)


def _read_permission(
    context: RuleContext, file: ClientFile, entry: Node, decision: Decision
) -> list[PermissionRule]:
    """Read the patterns of one entry, and its exclusions."""
    # An exclusion has the opposite effect of its entry, but decides nothing itself. Putting it in an allowlist
    # that no policy enforces gives just that.
    opposite = Decision.ASK if decision is Decision.ALLOW else Decision.ALLOW
    unenforced = Allowlist()
    exclusions = [
        _PERMISSION_GRAMMAR.make_rule(context, file, node, opposite, noun="exclude", allowlist=unenforced)
        for node in file.read_names(entry["exclude"])
    ]
    if entry["match"]:
        patterns = file.read_names(entry["match"])
        rules = [_PERMISSION_GRAMMAR.make_rule(context, file, node, decision) for node in patterns]
    else:
        rules = [
            PermissionRule(file=file, node=entry["capability"], decision=decision, matches=lambda _: True)
        ]
    for rule in rules:
        rule.add_condition(lambda tool: not any(exclusion.matches(tool) for exclusion in exclusions))
    return rules + exclusions


CLIENT = Client(
    id="kiro",
    paths=rf"\.kiro/(settings/(mcp\.json|permissions\.yaml)|workspace-roots/[^/]+/permissions\.yaml)|{_AGENT_PATHS}",
    user_files=[
        "{home}/.kiro/settings/mcp.json",
        "{home}/.kiro/settings/permissions.yaml",
        "{home}/.kiro/workspace-roots/*/permissions.yaml",
        "{home}/.kiro/agents/**/*.json",
        "{home}/.kiro/agents/**/*.md",
    ],
    markers=["capability"],
    server_lists=lambda root: [root["mcpServers"]],
    policies=_read_policies,
    whole_server="{}/*",
)
