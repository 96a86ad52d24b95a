"""Kiro: the blocks of its servers, permissions.yaml, and its agents."""

from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext, RuleGrammar, group_merged_files, read_decision
from mcpver.clients.documents.node import Node
from mcpver.clients.files import ClientFile
from mcpver.clients.known.cline import block_rules
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy

_EFFECTS = {"deny": Decision.DENY, "ask": Decision.ASK, "allow": Decision.ALLOW}
_BLOCK = {"autoApprove": Decision.ALLOW, "disabledTools": Decision.DENY}
_PATTERN = RuleGrammar(lambda tool: f"{tool.server}/{tool.name}", "*")
_AGENT = RuleGrammar(
    lambda tool: f"@{tool.server}/{tool.name}", "*?", lambda tool: [f"@{tool.server}", "@mcp"]
)
_AGENTS = r"\.kiro/agents/.+\.(json|md)"


def _policies(reading: RuleContext) -> Iterator[Policy]:
    agents = [file for file in reading.data if file.is_at(_AGENTS)]
    for files in group_merged_files([file for file in reading.data if file not in agents]):
        rules = [rule for file in files for rule in _permissions(reading, file, file.root["rules"])]
        blocks = [
            file for file in files if file.place.owners and any(reading.blocks(file.root["mcpServers"]))
        ]
        # A project's block replaces the user's, which still decides elsewhere.
        for own in [block_rules(reading, file, _BLOCK, has_star=True) for file in blocks] or [[]]:
            yield Policy(rules + own, Decision.ASK)
    for file in agents:
        gate, names = Allowlist(), file.root["tools"]
        rules = [
            _AGENT.rule(
                reading,
                file,
                node,
                Decision.ALLOW,
                gate=gate,
                is_ours=node.text.startswith(f"@{reading.key}/"),
            )
            for node in names.strings()
        ]
        rules += [
            _AGENT.rule(reading, file, n, Decision.ALLOW)
            for n in file.root["allowedTools"].strings()
            if n.text != "*"
        ]
        rules += _permissions(reading, file, file.root["permissions"]["rules"])
        yield Policy(
            rules + block_rules(reading, file, _BLOCK, has_star=True), Decision.ASK, [gate] * names.is_list
        )


def _permissions(reading: RuleContext, file: ClientFile, entries: Node) -> Iterator[PermissionRule]:
    for entry in entries.items():
        decision = read_decision(_EFFECTS, entry["effect"])
        if decision is not None and entry["capability"].text in ("mcp", "all"):
            yield from _entry(reading, file, entry, decision)


def _entry(
    reading: RuleContext, file: ClientFile, entry: Node, decision: Decision
) -> Iterator[PermissionRule]:
    """An exemption does the opposite of its rule, and decides nothing itself."""
    opposite = Decision.ASK if decision is Decision.ALLOW else Decision.ALLOW
    gate = Allowlist()
    exempt = [
        _PATTERN.rule(reading, file, n, opposite, noun="exclude", gate=gate)
        for n in file.names(entry["exclude"])
    ]
    rules = [_PATTERN.rule(reading, file, node, decision) for node in file.names(entry["match"])]
    if not entry["match"]:
        rules = [
            PermissionRule(file=file, node=entry["capability"], decision=decision, matches=lambda _: True)
        ]
    for rule in rules:
        rule.narrow(lambda tool: not any(exemption.matches(tool) for exemption in exempt))
    return iter(rules + exempt)


CLIENT = Client(
    id="kiro",
    paths=rf"\.kiro/(settings/(mcp\.json|permissions\.yaml)|workspace-roots/[^/]+/permissions\.yaml)|{_AGENTS}",
    user_files=[
        f"{{home}}/.kiro/{name}"
        for name in (
            "settings/mcp.json",
            "settings/permissions.yaml",
            "workspace-roots/*/permissions.yaml",
            "agents/**/*.json",
            "agents/**/*.md",
        )
    ],
    markers=["capability"],
    server_lists=lambda root: [root["mcpServers"]],
    policies=_policies,
    whole_server="{}/*",
)
