"""OpenCode. The last rule that matches wins, and the default is to allow."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.clients.client import Client, RuleContext, RuleGrammar, group_merged_files, read_decision
from mcpver.clients.documents.node import Node
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Decision, PermissionRule, Policy
from mcpver.diff.acceptance.limits import sanitize_name

_ACTIONS = {
    "deny": Decision.DENY,
    "ask": Decision.ASK,
    "allow": Decision.ALLOW,
    True: Decision.ALLOW,
    False: Decision.DENY,
}
_NAME = RuleGrammar(lambda tool: sanitize_name(f"{tool.server}_{tool.name}"), "*?")
_FOLDER = "{config}/opencode"


def _policies(reading: RuleContext) -> Iterator[Policy]:
    # Other programs have a `tools` map too.
    files = [
        file for file in reading.data if file.place.owners or file.root["permission"] or file.root["mcp"]
    ]
    for group in group_merged_files(files):
        configs = [(file, file.root) for file in group if file.syntax == "json"]
        shared = _rules(reading, configs, 0)
        yield Policy(shared, Decision.ALLOW)
        agents: dict[str, list[tuple[ClientFile, Node]]] = {}
        for file, root in configs:
            for name, agent in root.either("agent", "agents").members():
                agents.setdefault(name.text, []).append((file, agent))
        for file in group:
            if file.syntax == "markdown":
                agents.setdefault(file.place.path.stem, []).append((file, file.root))
        for layers in agents.values():
            yield Policy(_rules(reading, layers, len(shared)), Decision.ALLOW, inherited=shared)


def _rules(
    reading: RuleContext, layers: list[tuple[ClientFile, Node]], first_rank: int
) -> list[PermissionRule]:
    """A key that a later file overrides keeps its place. The `tools` switches come before `permission`."""
    by_key: dict[str, PermissionRule] = {}
    for section in ("tools", "permission"):
        for file, holder in layers:
            if (decision := read_decision(_ACTIONS, holder[section])) is not None:
                by_key["*"] = PermissionRule(
                    file=file, node=holder[section], decision=decision, matches=lambda _: True
                )
            for key, value in holder[section].members():
                # An MCP call has no pattern of its own.
                if (decision := read_decision(_ACTIONS, value["*"] or value)) is not None:
                    by_key[key.text] = _NAME.rule(reading, file, key, decision)
    rules = list(by_key.values())
    # The second version of the format has a list.
    for file, entry in ((file, entry) for file, holder in layers for entry in holder["permissions"].items()):
        if (decision := read_decision(_ACTIONS, entry["effect"])) is not None and entry["resource"].text in (
            "",
            "*",
        ):
            rules.append(_NAME.rule(reading, file, entry["action"], decision, unit=entry))
    return [replace(rule, rank=rank) for rank, rule in enumerate(rules, first_rank)]


CLIENT = Client(
    id="opencode",
    paths=r"(\.opencode/)?opencode\.jsonc?|\.opencode/(agents?|modes?)/.+\.md",
    user_files=[f"{_FOLDER}/opencode.json*", f"{_FOLDER}/agent*/**/*.md"],
    markers=['"permission"', "opencode"],
    server_lists=lambda root: [root["mcp"], root["mcp"]["servers"]],
    policies=_policies,
    whole_server="{}_*",
)
