"""OpenCode. The last rule that matches wins, and the default is to allow."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import ServerSpelling
from mcpver.clients.files import ClientFile, group_merged_files
from mcpver.clients.policy import Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import DECISION_WORDS, RuleGrammar, read_decision
from mcpver.clients.tool_names import spell_for_opencode
from mcpver.support.documents.node import Node

_ACTIONS: dict[object, Decision] = {True: Decision.ALLOW, False: Decision.DENY}
_ACTIONS.update(DECISION_WORDS.items())
_GRAMMAR = RuleGrammar(spell_for_opencode, "*?")

# Blocks of settings with their files. Each overrides those before it.
_Layers: TypeAlias = list[tuple[ClientFile, Node]]


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    # Other programs have a `tools` map too, so that alone does not make a file OpenCode's.
    files = [
        file for file in context.data_files if file.location.owners or file.root.either("permission", "mcp")
    ]
    for group in group_merged_files(files):
        shared = _read_rules(context, [(file, file.root) for file in group if file.syntax == "json"], 0)
        yield Policy(shared, Decision.ALLOW)
        for layers in _find_agents(group).values():
            yield Policy(_read_rules(context, layers, len(shared)), Decision.ALLOW, inherited=shared)


def _find_agents(files: list[ClientFile]) -> dict[str, _Layers]:
    agents: dict[str, _Layers] = {}
    for file in files:
        if file.syntax == "json":
            for name, agent in file.root.either("agent", "agents").members():
                agents.setdefault(name.text, []).append((file, agent))
    for file in files:
        if file.syntax == "markdown":
            agents.setdefault(file.location.path.stem, []).append((file, file.root))
    return agents


def _read_rules(context: RuleContext, layers: _Layers, first_rank: int) -> list[PermissionRule]:
    rules = [*_read_rule_maps(context, layers), *_read_rule_lists(context, layers)]
    for rank, rule in enumerate(rules, first_rank):
        rule.rank = rank
    return rules


def _read_rule_maps(context: RuleContext, layers: _Layers) -> list[PermissionRule]:
    """Read the `tools` switches and then `permission`. A key that a later layer overrides keeps its position."""
    by_key: dict[str, PermissionRule] = {}
    for section in ("tools", "permission"):
        for file, settings in layers:
            node = settings[section]
            if (decision := read_decision(_ACTIONS, node)) is not None:
                by_key["*"] = PermissionRule(file=file, node=node, decision=decision, matches=lambda _: True)
            for key, value in node.members():
                # An MCP call has no argument to match, so of a map of patterns only `*` applies.
                if (decision := read_decision(_ACTIONS, value["*"] or value)) is not None:
                    by_key[key.text] = _GRAMMAR.make_rule(context, file, key, decision)
    return list(by_key.values())


def _read_rule_lists(context: RuleContext, layers: _Layers) -> Iterator[PermissionRule]:
    """Read `permissions`, the list that the second version of the format has."""
    for file, settings in layers:
        for entry in settings["permissions"].items():
            decision = read_decision(_ACTIONS, entry["effect"])
            if decision is not None and entry["resource"].text in ("", "*"):
                yield _GRAMMAR.make_rule(context, file, entry["action"], decision, node_to_copy=entry)


CLIENT = Client(
    id="opencode",
    paths=r"(\.opencode/)?opencode\.jsonc?|\.opencode/(agents?|modes?)/.+\.md",
    user_files=["{config}/opencode/opencode.json*", "{config}/opencode/agent*/**/*.md"],
    markers=['"permission"', "opencode"],
    server_lists=lambda root: [root["mcp"], root["mcp"]["servers"]],
    server_spelling=ServerSpelling(
        env=("environment",),
        cwd=("cwd",),
        reference=re.compile(r"\{(?:env:(?P<name>\w+)|file:(?P<file>[^{}]+))\}"),
        unset_variable_is_empty=True,
    ),
    policies=_read_policies,
    whole_server="{}_*",
)
