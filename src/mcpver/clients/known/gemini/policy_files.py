"""Gemini CLI's policy files. The highest priority wins, even an allow."""

import os
import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.known.gemini.grammar import make_tool_rule
from mcpver.clients.known.gemini.rule_group import RuleGroup
from mcpver.clients.policy import ClientTool, Decision, PermissionRule
from mcpver.clients.rule_builders import read_decision
from mcpver.support.documents.node import Node

_DECISIONS = {"deny": Decision.DENY, "ask_user": Decision.ASK, "allow": Decision.ALLOW}
# A pattern is matched against the arguments as JSON, so a parameter's name stands before a quote and a colon.
_KEY_IN_PATTERN = re.compile(r"""(?<![\w-])([\w-]+)\\?"(?:\\s[*?]| [*?]?)?:""")
_CONDITION_KEYS = ("argsPattern", "modes", "interactive", "subagent")
_MODES = ("default", "autoEdit", "yolo", "plan")
_PRIORITIES = range(1000)
# At the same priority, a rule in a file wins over a setting, and an earlier rule over a later one.
_LEAD_OVER_SETTINGS = 1e-4
_STEP_PER_POSITION = 1e-10


class Tier(IntEnum):
    """Who a policy file is from. A rule's priority only counts within its tier."""

    EXTENSION = 2
    USER = 4
    ADMIN = 5


def resolve_policy_path(file: ClientFile, node: Node) -> Path:
    """Give the file or folder that an entry of `policyPaths` names. It is relative to where the client runs."""
    location = file.location
    is_in_project = location.level == "project" and not location.stands_alone
    path = os.path.expanduser(os.path.expandvars(node.text))
    return Path(os.path.abspath(os.path.join(location.project if is_in_project else "", path)))


def select_policy_files(context: RuleContext, paths: Iterable[Path]) -> list[ClientFile]:
    """Select the policy files that are at these paths, or directly in them, in the order of the paths."""
    candidates = [file for file in context.files if file.syntax == "toml"]
    selected = []
    for path in paths:
        selected += [file for file in candidates if path in (file.location.path, file.location.path.parent)]
    return list(dict.fromkeys(selected))


def read_policy_files(context: RuleContext, files: Sequence[ClientFile], tier: Tier) -> RuleGroup:
    """Read each [[rule]] of some files, which the client loads in this order."""
    by_condition: dict[str, list[PermissionRule]] = {}
    position = 0
    for file in files:
        flaw = _explain_refused_file(file)
        for table in file.root["rule"].items():
            position += 1
            if tier is Tier.EXTENSION and _is_forbidden_to_extensions(table):
                continue
            options: dict[str, Any] = {"flaw": flaw} if flaw else {"rank": _rank_rule(table, tier, position)}
            if tier is Tier.ADMIN:
                options["manual_reason"] = "it is managed policy"
            elif table["argsPattern"]:
                options["manual_reason"] = "its arguments may have new names"
            options["argument_names"] = frozenset(_KEY_IN_PATTERN.findall(table["argsPattern"].text))
            rules = _read_rule_table(context, file, table, options)
            by_condition.setdefault(_spell_conditions(file, table), []).extend(rules)
    return RuleGroup(rules=by_condition.pop("", []), by_condition=by_condition)


def _explain_refused_file(file: ClientFile) -> str:
    """Say why Gemini CLI skips every rule of a file, or give an empty string."""
    for table in file.root["rule"].items():
        if mistake := _find_mistake(table):
            return f"Gemini CLI refuses a file in which a rule {mistake}"
    return ""


def _find_mistake(table: Node) -> str:
    priority = table["priority"].value
    if not table["toolName"]:
        return 'has no toolName; for the whole server, write toolName = "*"'
    if table["decision"].text not in _DECISIONS:
        return "has no decision of allow, deny or ask_user"
    if isinstance(priority, bool) or priority not in _PRIORITIES:
        return "has no priority from 0 to 999"
    if any(mode.text not in _MODES for mode in table["modes"].items()):
        return f"has a mode other than {', '.join(_MODES)}"
    return ""


def _is_forbidden_to_extensions(table: Node) -> bool:
    return table["decision"].text == "allow" or any(mode.text == "yolo" for mode in table["modes"].items())


def _rank_rule(table: Node, tier: Tier, position: int) -> float:
    priority = table["priority"].value
    assert isinstance(priority, int | float)
    return tier + priority / 1000 + _LEAD_OVER_SETTINGS - position * _STEP_PER_POSITION


def _spell_conditions(file: ClientFile, table: Node) -> str:
    return "".join(f"{key}={file.source_of(table[key])}" for key in _CONDITION_KEYS if table[key])


def _read_rule_table(
    context: RuleContext, file: ClientFile, table: Node, options: dict[str, Any]
) -> list[PermissionRule]:
    names, server = table["toolName"], table["mcpName"]
    decision = read_decision(_DECISIONS, table["decision"])
    if decision is None or not (names or server):
        return []
    nodes = names.strings() if names.is_list else [names or server]
    rules = [make_tool_rule(context, file, node, decision, server=server.text, **options) for node in nodes]
    for rule in rules:
        if table["toolAnnotations"].members():
            _require_hints(rule, table["toolAnnotations"])
        if server.text == context.key and context.key != context.new_key:
            # Under a new key, a repair must copy the whole table and change its mcpName.
            rule.shown_as = rule.entry
            rule.node = server
            rule.node_to_copy = table
            rule.spell = lambda tool: tool.server
    return rules


def _require_hints(rule: PermissionRule, hints: Node) -> None:
    def has_hints(tool: ClientTool) -> bool:
        return all(tool.hints.get(name.text) == value.value for name, value in hints.members())

    rule.add_condition(has_hints)
    # It is no mistake if no tool has these hints today.
    rule.names_audited_server = False
    if rule.exact_name is None:
        # A name beside the wildcard would need the same hints, so it would repair nothing.
        rule.spell = None
