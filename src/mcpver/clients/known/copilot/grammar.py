"""The ways in which Copilot CLI's rules name a tool. They differ from place to place."""

import re
from typing import Any

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import FILTER_RANK, Allowlist, ClientTool, Decision, ExactName, PermissionRule
from mcpver.clients.rule_builders import RuleGrammar
from mcpver.clients.tool_names import spell_copilot_tool_part, spell_for_copilot_model, spell_for_copilot_rule
from mcpver.support.documents.node import Node

# Managed settings stand between a user's grants and a user's denials.
USER_GRANT_RANK = 0
MANAGED_DEFAULT_RANK = 1
MANAGED_GRANT_RANK = 2
RESTRICTION_RANK = 3

_PERMISSION_GRAMMAR = RuleGrammar(spell_for_copilot_rule, server_names=lambda key: [key])
_PERMISSION = re.compile(r"(?P<server>[^()]+)\((?P<name>.+)\)")
_SOURCE_PREFIX = "mcp:"


def spell_model_name(tool: ClientTool) -> str:
    """Give the name that the model and most hooks know a tool by."""
    return spell_for_copilot_model(tool.server, tool.name)


def spell_approved_name(tool: ClientTool) -> str:
    """Give the name of a tool in a request for permission, without its server."""
    return spell_copilot_tool_part(tool.server, tool.name)


def make_permission_rule(
    context: RuleContext, file: ClientFile, word: Node, decision: Decision
) -> PermissionRule:
    """Make a rule from a value of --allow-tool or --deny-tool: `server(tool)`, or `server`."""
    rank = USER_GRANT_RANK if decision is Decision.ALLOW else RESTRICTION_RANK
    return _PERMISSION_GRAMMAR.make_rule(
        context, file, word, decision, rank=rank, flaw=_explain_flaw(word.text)
    )


def _explain_flaw(entry: str) -> str:
    found = _PERMISSION.fullmatch(entry)
    if not found:
        return ""
    if "*" in found["name"]:
        return f"Copilot CLI has no wildcards here; for the whole server, write {found['server']}"
    spelling = spell_for_copilot_rule(found["server"], found["name"].strip())
    return "" if spelling == entry else f"Copilot CLI knows this tool only as {spelling}"


def make_filter_rule(
    context: RuleContext, file: ClientFile, node: Node, allowlist: Allowlist | None, *, is_flag: bool
) -> PermissionRule:
    """Make a rule from an entry that shows a tool to the model, or without an allowlist, hides it.

    The entry is `server/tool` or `server/*` in any case, or the model's name for the tool. A flag also takes
    `server` and `mcp:*`, and a subagent's list takes `*`.
    """
    name = node.text.removeprefix(_SOURCE_PREFIX) if is_flag else node.text
    options: dict[str, Any] = {"spell": spell_model_name}
    if "/" in name or name.lower() in map(str.lower, context.keys):
        name = name.lower()
        options["spell"] = lambda tool: f"{tool.server}/{tool.name}"
    list_spellings = _list_flag_spellings if is_flag else _list_agent_spellings
    if node.text == (f"{_SOURCE_PREFIX}*" if is_flag else "*"):
        options["matches"] = lambda _: True
    else:
        options["matches"] = lambda tool: name in list_spellings(tool)
        options["exact_name"] = ExactName(name, list_spellings)
    return PermissionRule(
        file=file,
        node=node,
        decision=Decision.ALLOW if allowlist else Decision.DENY,
        allowlist=allowlist,
        rank=FILTER_RANK,
        names_audited_server=_names_audited_server(context, name),
        **options,
    )


def _list_agent_spellings(tool: ClientTool) -> list[str]:
    server = tool.server.lower()
    return [spell_model_name(tool), f"{server}/{tool.name.lower()}", f"{server}/*"]


def _list_flag_spellings(tool: ClientTool) -> list[str]:
    return [*_list_agent_spellings(tool), tool.server.lower()]


def _names_audited_server(context: RuleContext, name: str) -> bool:
    # `notes-dev-find` may belong to a server that is not in any file, so only the form with a slash is certain.
    return any(name.startswith(f"{key.lower()}/") for key in context.keys)
