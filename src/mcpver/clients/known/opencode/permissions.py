"""OpenCode's permissions. The last rule that matches wins, and the default is to allow."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.known.opencode.setups import OpenCodeSetup
from mcpver.clients.layers import SettingsLayer
from mcpver.clients.policy import Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import DECISION_WORDS, RuleGrammar, matches_glob, read_decision
from mcpver.clients.tool_names import spell_for_opencode
from mcpver.support.documents.node import Node

_ACTIONS: dict[object, Decision] = {True: Decision.ALLOW, False: Decision.DENY}
_ACTIONS.update(DECISION_WORDS.items())
_WILDCARDS = "*?"
_GRAMMAR = RuleGrammar(spell_for_opencode, _WILDCARDS)
_AGENT_PATH = re.compile(r".*/(?:agents?|modes?)/(.+)\.md")
# The built-in agent that denies every tool before the user's rules apply.
_RESTRICTED_AGENT = "explore"


class _Action(NamedTuple):
    file: ClientFile
    # The key that names the tools. It is the action itself where that stands for the whole section.
    name: Node
    decision: Decision


# For one key: its action, or its actions by the pattern of a call's argument.
_Entry: TypeAlias = _Action | dict[str, _Action]


def read_setup_policies(context: RuleContext, setup: OpenCodeSetup) -> Iterator[Policy]:
    """Read the policy that all agents share, and then that of each agent."""
    layers = [layer for layer in setup.layers if layer.file.syntax != "markdown"]
    permissions = _select_section(layers, "permission")
    if setup.permission:
        permissions.append(setup.permission)
    entries = _merge_sections([*_select_section(layers, "tools"), *permissions])
    shared = _make_rules(context, entries, layers, first_rank=0)
    yield Policy(shared, Decision.ALLOW)
    for name, agent_layers in _find_agents(setup.layers).items():
        # An agent's `tools` become permissions in each file, before the files are merged.
        sections = [
            SettingsLayer(file, agent[key]) for file, agent in agent_layers for key in ("tools", "permission")
        ]
        rules = _make_rules(context, _merge_sections(sections), agent_layers, first_rank=len(shared))
        yield Policy(rules, Decision.DENY if name == _RESTRICTED_AGENT else Decision.ALLOW, inherited=shared)


def _select_section(layers: Iterable[SettingsLayer], key: str) -> list[SettingsLayer]:
    return [SettingsLayer(file, settings[key]) for file, settings in layers]


def _find_agents(layers: list[SettingsLayer]) -> dict[str, list[SettingsLayer]]:
    """Find the layers of each agent that is not disabled."""
    agents: dict[str, list[SettingsLayer]] = {}
    for file, settings in layers:
        if file.syntax == "markdown":
            path = _AGENT_PATH.fullmatch(file.location.posix)
            name = settings["name"].text or (path[1] if path else file.location.label)
            agents.setdefault(name, []).append(SettingsLayer(file, settings))
        for key, agent in settings.either("agent", "agents").members():
            agents.setdefault(key.text, []).append(SettingsLayer(file, agent))
    # `mode` is the older name of `agent`, and is merged after all else.
    for file, modes in _select_section(layers, "mode"):
        for key, agent in modes.members():
            agents.setdefault(key.text, []).append(SettingsLayer(file, agent))
    return {name: agent_layers for name, agent_layers in agents.items() if not _is_disabled(agent_layers)}


def _is_disabled(agent_layers: list[SettingsLayer]) -> bool:
    switches = [agent["disable"].value for _, agent in agent_layers if agent["disable"]]
    return switches[-1:] == [True]


def _merge_sections(sections: Iterable[SettingsLayer]) -> dict[str, _Entry]:
    """Merge maps of permissions. A key that a later one overrides keeps its position."""
    entries: dict[str, _Entry] = {}
    for file, section in sections:
        if (decision := read_decision(_ACTIONS, section)) is not None:
            entries["*"] = _Action(file, section, decision)
        for key, value in section.members():
            if (decision := read_decision(_ACTIONS, value)) is not None:
                entries[key.text] = _Action(file, key, decision)
            elif value.members():
                earlier = entries.get(key.text)
                by_pattern = earlier if isinstance(earlier, dict) else {}
                entries[key.text] = by_pattern | _read_patterns(file, key, value)
    return entries


def _read_patterns(file: ClientFile, key: Node, patterns: Node) -> dict[str, _Action]:
    actions = {}
    for pattern, word in patterns.members():
        if (decision := read_decision(_ACTIONS, word)) is not None:
            actions[pattern.text] = _Action(file, key, decision)
    return actions


def _choose_action(entry: _Entry) -> _Action | None:
    """Give the action for an MCP call, for which OpenCode matches the patterns against a literal `*`."""
    if isinstance(entry, _Action):
        return entry
    matching = [action for pattern, action in entry.items() if matches_glob("*", pattern, _WILDCARDS)]
    return matching[-1] if matching else None


def _make_rules(
    context: RuleContext, entries: dict[str, _Entry], layers: list[SettingsLayer], first_rank: int
) -> list[PermissionRule]:
    rules = []
    for key, entry in entries.items():
        action = _choose_action(entry)
        if action is None:
            continue
        file, name, decision = action
        if name.text == key:
            rules.append(_GRAMMAR.make_rule(context, file, name, decision))
        else:
            rules.append(PermissionRule(file=file, node=name, decision=decision, matches=lambda _: True))
    rules += _read_rule_lists(context, layers)
    for rank, rule in enumerate(rules, first_rank):
        rule.rank = rank
    return rules


def _read_rule_lists(context: RuleContext, layers: list[SettingsLayer]) -> Iterator[PermissionRule]:
    """Read `permissions`, the list that the second version of the format has."""
    for file, settings in layers:
        for entry in settings["permissions"].items():
            decision = read_decision(_ACTIONS, entry["effect"])
            if decision is not None and entry["resource"].text in ("", "*"):
                yield _GRAMMAR.make_rule(context, file, entry["action"], decision, node_to_copy=entry)
