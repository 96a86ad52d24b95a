"""Windsurf, now Devin: the blocks of its servers, and its permissions."""

from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext, RuleGrammar, group_merged_files
from mcpver.clients.known.cline import block_rules
from mcpver.clients.policy import FILTER_RANK, Decision, Policy

_BLOCK = {"alwaysAllow": Decision.ALLOW, "autoApprove": Decision.ALLOW, "disabledTools": Decision.DENY}
_RULE = RuleGrammar(
    lambda tool: f"mcp__{tool.server}__{tool.name}",
    synonyms=lambda tool: [f"mcp__{tool.server}__*", "mcp__*"],
)


def _policies(reading: RuleContext) -> Iterator[Policy]:
    for files in group_merged_files(reading.data):
        rules = []
        for level, file in enumerate(files):
            rules += block_rules(
                reading, file, _BLOCK, by_hand="this format is known only from third parties"
            )
            for key, decision in (("deny", Decision.DENY), ("ask", Decision.ASK), ("allow", Decision.ALLOW)):
                for node in file.names(file.root["permissions"][key]):
                    # A deny wins. Within one file, an allow beats an ask that is no more specific.
                    precision = 2 if "*" not in node.text else node.text != "mcp__*"
                    rank = FILTER_RANK if key == "deny" else 10 * level + 2 * precision + (key == "allow")
                    is_ours = node.text.startswith(tuple(f"mcp__{own}__" for own in reading.keys))
                    rules.append(_RULE.rule(reading, file, node, decision, rank=rank, is_ours=is_ours))
        yield Policy(rules, Decision.ASK)


CLIENT = Client(
    id="windsurf",
    paths=r"\.devin/(mcp_config|config(\.local)?)\.json|(\.codeium/windsurf|\.windsurf)/mcp_config\.json",
    user_files=[
        "{home}/.codeium/windsurf/mcp_config.json",
        *(f"{folder}/devin/*config.json" for folder in ("{config}", "{app}")),
    ],
    server_lists=lambda root: [root["mcpServers"]],
    policies=_policies,
    whole_server="mcp__{}__*",
)
