"""Gemini CLI: its settings, its policy engine and its hooks. The highest priority wins, even an allow."""

import re
from collections.abc import Iterator
from typing import Any

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import DisabledList, ServerSpelling
from mcpver.clients.files import ClientFile, group_merged_files
from mcpver.clients.policy import Allowlist, ClientTool, Decision, ExactName, PermissionRule, Policy
from mcpver.clients.rule_builders import (
    make_name_rule,
    make_regex_hook_rule,
    make_server_rule,
    read_allowlist,
    read_decision,
)
from mcpver.clients.tool_names import gemini_prefix, spell_for_gemini
from mcpver.support.documents.node import Node

_DECISIONS = {"deny": Decision.DENY, "ask_user": Decision.ASK, "allow": Decision.ALLOW}
_RANK_BY_LEVEL = {"project": 3, "user": 4, "managed": 5}
# The lists under `tools` become rules of the policy engine, with these ranks there.
_TOOL_LISTS = (
    ("exclude", Decision.DENY, 4.4),
    ("confirmationRequired", Decision.ASK, 4.35),
    ("allowed", Decision.ALLOW, 4.3),
)
_EXCLUDED_SERVER_RANK = 4.9
_TRUSTED_SERVER_RANK = 4.2
_ALLOWED_SERVER_RANK = 4.1
_CONDITION_KEYS = ("argsPattern", "modes", "interactive", "subagent")
_SYSTEM_FOLDERS = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli", "C:/ProgramData/gemini-cli")
_FILES = ("settings.json", "policies/*.toml")


def spell_tool(tool: ClientTool) -> str:
    """Give the name that Gemini CLI knows a tool by."""
    return spell_for_gemini(tool.server, tool.name)


def _list_spellings(tool: ClientTool) -> tuple[str, str]:
    """List the tool's name, and what a rule makes of that name when it also has an `mcpName`."""
    name = spell_tool(tool)
    return name, gemini_prefix(tool.server) + name


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    for files in group_merged_files(context.data_files):
        rules, allowlists = _read_settings(context, [file for file in files if file.syntax == "json"])
        by_condition = _read_policy_files(context, [file for file in files if file.syntax == "toml"])
        rules += by_condition.pop("", [])
        yield Policy(rules, Decision.ASK, allowlists)
        for conditional_rules in by_condition.values():
            yield Policy(conditional_rules, Decision.ASK, allowlists, inherited=rules)
    for file in context.data_files:
        for event in ("BeforeTool", "AfterTool"):
            yield from _read_hooks(context, file, file.root["hooks"][event])


def _read_hooks(context: RuleContext, file: ClientFile, groups: Node) -> list[Policy]:
    by_commands: dict[tuple[str, ...], list[PermissionRule]] = {}
    for group in groups.items():
        matcher = group["matcher"]
        if matcher.text in ("", "*"):
            continue
        names_server = any(gemini_prefix(key) in matcher.text for key in context.keys)
        commands = tuple(handler["command"].text for handler in group["hooks"].items())
        by_commands.setdefault(commands, []).append(
            make_regex_hook_rule(file, matcher, spell_tool, names_server)
        )
    return [Policy(rules, Decision.ALLOW, is_hook=True) for rules in by_commands.values()]


def _read_settings(
    context: RuleContext, files: list[ClientFile]
) -> tuple[list[PermissionRule], list[Allowlist]]:
    rules: list[PermissionRule] = []
    allowlists: list[Allowlist] = []
    with_block = [file for file in files if context.find_blocks(file.root["mcpServers"])]
    if with_block:
        # A later file's block replaces an earlier one's.
        rules, allowlists = _read_server_blocks(context, with_block[-1])
    for file in files:
        for key, decision, rank in _TOOL_LISTS:
            for node in file.root["tools"][key].strings():
                rules.append(_make_tool_rule(context, file, node, "", decision, rank=rank))
        for node in file.root["mcp"]["excluded"].strings():
            rules.append(_make_key_rule(file, node, Decision.DENY, rank=_EXCLUDED_SERVER_RANK))
        if allowed := file.root["mcp"]["allowed"].strings():
            # This list both shuts out other servers and approves the tools of these.
            allowlist = Allowlist()
            allowlists.append(allowlist)
            rules += [_make_key_rule(file, node, Decision.ALLOW, allowlist=allowlist) for node in allowed]
            rules += [
                _make_key_rule(file, node, Decision.ALLOW, rank=_ALLOWED_SERVER_RANK) for node in allowed
            ]
    return rules, allowlists


def _read_server_blocks(
    context: RuleContext, file: ClientFile
) -> tuple[list[PermissionRule], list[Allowlist]]:
    rules: list[PermissionRule] = []
    allowlists: list[Allowlist] = []
    for block, key in context.find_blocks(file.root["mcpServers"]):
        included, block_allowlists = read_allowlist(file, block["includeTools"], key, takes_arguments=True)
        rules += included
        allowlists += block_allowlists
        rules += [
            make_name_rule(file, node, Decision.DENY, key) for node in file.read_names(block["excludeTools"])
        ]
        if block["trust"].value is True:
            rules.append(
                make_server_rule(file, block["trust"], Decision.ALLOW, key, rank=_TRUSTED_SERVER_RANK)
            )
    return rules, allowlists


def _make_key_rule(file: ClientFile, node: Node, decision: Decision, **options: Any) -> PermissionRule:
    """Make a rule from a server's key in the list of allowed or excluded servers."""
    return PermissionRule(
        file=file,
        node=node,
        decision=decision,
        matches=lambda tool: node.text in ("*", tool.server),
        spell=lambda tool: tool.server,
        noun="denied server" if decision is Decision.DENY else "allowed server",
        **options,
    )


def _read_policy_files(context: RuleContext, files: list[ClientFile]) -> dict[str, list[PermissionRule]]:
    """Read each [[rule]], grouped by the text of its conditions. That is empty for a rule that always applies."""
    by_condition: dict[str, list[PermissionRule]] = {}
    tables = [(file, table) for file in files for table in file.root["rule"].items()]
    for position, (file, table) in enumerate(tables):
        condition = "".join(f"{key}={file.source_of(table[key])}" for key in _CONDITION_KEYS if table[key])
        by_condition.setdefault(condition, []).extend(_read_rule_table(context, file, table, position))
    return by_condition


def _read_rule_table(
    context: RuleContext, file: ClientFile, table: Node, position: int
) -> list[PermissionRule]:
    decision = read_decision(_DECISIONS, table["decision"])
    names, server = table["toolName"], table["mcpName"]
    if decision is None or not (names or server):
        return []
    if not names:
        flaw = 'Gemini CLI refuses a file in which a rule has no toolName; for the whole server, write toolName = "*"'
        return [_make_tool_rule(context, file, server, server.text, decision, flaw=flaw)]
    hints = {key.text: value.value for key, value in table["toolAnnotations"].members()}
    options: dict[str, Any] = {"rank": _rank_rule_table(file, table, position)}
    if table["argsPattern"]:
        options["manual_reason"] = "its arguments may have new names"
    rules = [
        _make_tool_rule(context, file, name, server.text, decision, hints, **options)
        for name in names.strings() or [names]
    ]
    if server.text == context.key and context.key != context.new_key:
        # Under a new key, a repair must copy the whole table and change its mcpName.
        for rule in rules:
            rule.shown_as = rule.entry
            rule.node = server
            rule.node_to_copy = table
            rule.spell = lambda tool: tool.server
    return rules


def _rank_rule_table(file: ClientFile, table: Node, position: int) -> float:
    """Rank a rule by its file's level and then by its priority. Among equals, the first one wins."""
    priority = table["priority"].value
    if not isinstance(priority, int):
        priority = 0
    return _RANK_BY_LEVEL[file.location.level] + priority / 1000 - position / 1e9


def _make_tool_rule(
    context: RuleContext,
    file: ClientFile,
    node: Node,
    server: str,
    decision: Decision,
    required_hints: dict[str, object] | None = None,
    **options: Any,
) -> PermissionRule:
    """Make a rule from a tool's name or pattern. `server` is the rule's mcpName, or empty."""
    pattern = _join_pattern(server, node.text)
    hints = required_hints or {}

    def matches(tool: ClientTool) -> bool:
        has_hints = all(tool.hints.get(hint) is value for hint, value in hints.items())
        return server in ("", "*", tool.server) and has_hints and _matches_pattern(tool, pattern)

    def spell(tool: ClientTool) -> str:
        name = spell_tool(tool)
        return name.removeprefix(gemini_prefix(tool.server)) if server else name

    if _has_unsupported_wildcard(server, node.text):
        options.setdefault("flaw", "Gemini CLI's only wildcards are *, mcp_* and mcp_SERVER_*")
    return PermissionRule(
        file=file,
        node=node,
        decision=decision,
        matches=matches,
        spell=spell,
        exact_name=None if "*" in pattern else ExactName(pattern, _list_spellings),
        names_audited_server=(server or _find_named_key(context, pattern)) in context.keys and not hints,
        **options,
    )


def _join_pattern(server: str, name: str) -> str:
    if server == "*" and name == "*":
        return "mcp_*"
    return gemini_prefix(server) + name if server else name


def _matches_pattern(tool: ClientTool, pattern: str) -> bool:
    prefix = gemini_prefix(tool.server)
    if pattern == f"{prefix}*":
        return spell_tool(tool).startswith(prefix)
    return pattern in ("*", "mcp_*", *_list_spellings(tool))


def _has_unsupported_wildcard(server: str, name: str) -> bool:
    if server and "*" in name and name != "*":
        return True
    pattern = _join_pattern(server, name)
    return "*" in pattern and not re.fullmatch(r"\*|mcp_(\*|[^*]+_\*)", pattern)


def _find_named_key(context: RuleContext, pattern: str) -> str:
    """Find the longest key of a server that the pattern starts with, or give an empty string."""
    keys = [key for key in (*context.keys, *context.other_keys) if pattern.startswith(gemini_prefix(key))]
    return max(keys, key=len, default="")


CLIENT = Client(
    id="gemini-cli",
    paths=r"\.gemini/(settings\.json|policies/[^/]+\.toml)",
    user_files=["{GEMINI_CLI_HOME|{home}}/.gemini/" + name for name in _FILES],
    managed_files=[f"{folder}/{name}" for folder in _SYSTEM_FOLDERS for name in _FILES],
    markers=["includeTools", "excludeTools", "toolName", "mcpName", "BeforeTool"],
    server_lists=lambda root: [root["mcpServers"]],
    server_spelling=ServerSpelling(
        url=("url", "httpUrl"),
        cwd=("cwd",),
        # $NAME, ${NAME} and ${NAME:-default}.
        reference=re.compile(r"\$(\{)?(?P<name>[A-Za-z_]\w*)(?(1)(?::-(?P<default>[^}]*))?\})"),
        disabled_lists=(DisabledList("mcp.excluded"),),
    ),
    policies=_read_policies,
    whole_server="mcp_{}_*",
)
