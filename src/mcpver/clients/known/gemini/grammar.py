"""How Gemini CLI's rules name tools and servers."""

import re
from typing import Any

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import FILTER_RANK, ClientTool, Decision, ExactName, PermissionRule
from mcpver.clients.tool_names import gemini_prefix, spell_for_gemini
from mcpver.support.documents.node import Node

# The lists of allowed tools take a name with arguments, and ignore the arguments of an MCP tool.
_NAME_WITH_ARGUMENTS = re.compile(r"(?P<name>[\w-]+)\(.*\)", re.ASCII)


def spell_tool(tool: ClientTool) -> str:
    """Give the name that Gemini CLI knows a tool by."""
    return spell_for_gemini(tool.server, tool.name)


def make_tool_rule(
    context: RuleContext,
    file: ClientFile,
    node: Node,
    decision: Decision,
    *,
    server: str = "",
    takes_arguments: bool = False,
    **options: Any,
) -> PermissionRule:
    """Make a rule of the policy engine from a tool's name or pattern. `server` is the rule's mcpName."""
    name = node.text
    if takes_arguments and (found := _NAME_WITH_ARGUMENTS.fullmatch(name)):
        name = found["name"]
    pattern = _join_pattern(server, name)

    def spell(tool: ClientTool) -> str:
        return spell_tool(tool).removeprefix(gemini_prefix(tool.server)) if server else spell_tool(tool)

    fields: dict[str, Any] = {
        "matches": lambda tool: server in ("", "*", tool.server) and matches_pattern(tool, pattern),
        "spell": spell,
        "names_audited_server": (server or find_named_key(context, pattern)) in context.keys,
    }
    if "*" not in pattern:
        fields["exact_name"] = ExactName(pattern, _list_engine_spellings)
    elif _has_unsupported_wildcard(server, name):
        fields["flaw"] = "Gemini CLI's only wildcards are *, mcp_* and mcp_SERVER_*"
    return PermissionRule(file=file, node=node, decision=decision, **fields | options)


def make_exclusion_rule(context: RuleContext, file: ClientFile, node: Node) -> PermissionRule:
    """Make a rule that hides a tool by its exact name, with or without the server's prefix."""
    key = find_named_key(context, node.text)
    return PermissionRule(
        file=file,
        node=node,
        decision=Decision.DENY,
        matches=lambda tool: node.text in _list_registry_spellings(tool),
        exact_name=ExactName(node.text, _list_registry_spellings),
        spell=spell_tool if key else _spell_bare_name,
        rank=FILTER_RANK,
        names_audited_server=key in context.keys,
        flaw="this list takes no wildcards" if "*" in node.text else "",
    )


def matches_pattern(tool: ClientTool, pattern: str) -> bool:
    """Tell whether the policy engine matches a tool with a name or one of its three wildcards."""
    prefix = gemini_prefix(tool.server)
    if pattern == f"{prefix}*":
        return spell_tool(tool).startswith(prefix)
    return pattern in ("*", "mcp_*", *_list_engine_spellings(tool))


def matches_server(tool: ClientTool, key: str) -> bool:
    """Tell whether the policy engine matches a tool with a setting on a whole server."""
    return key in ("*", tool.server) and matches_pattern(tool, _join_pattern(key, "*"))


def find_named_key(context: RuleContext, pattern: str) -> str:
    """Find the longest key of a server that the pattern starts with, or give an empty string."""
    named = []
    for key in (*context.keys, *context.other_keys):
        if pattern.startswith((gemini_prefix(key), spell_for_gemini(key, ""))):
            named.append(key)
    return max(named, key=len, default="")


def _spell_bare_name(tool: ClientTool) -> str:
    return spell_tool(tool).removeprefix(spell_for_gemini(tool.server, ""))


def _list_registry_spellings(tool: ClientTool) -> tuple[str, str]:
    return spell_tool(tool), _spell_bare_name(tool)


def _list_engine_spellings(tool: ClientTool) -> tuple[str, str]:
    """List the tool's name, and what a rule makes of that name when it also has an `mcpName`."""
    name = spell_tool(tool)
    return name, gemini_prefix(tool.server) + name


def _join_pattern(server: str, name: str) -> str:
    if server == "*" and name == "*":
        return "mcp_*"
    return gemini_prefix(server) + name if server else name


def _has_unsupported_wildcard(server: str, name: str) -> bool:
    if server and name != "*" and "*" in name:
        return True
    return not re.fullmatch(r"\*|mcp_(\*|[^*]+_\*)", _join_pattern(server, name))
