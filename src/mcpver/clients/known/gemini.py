"""Gemini CLI: its settings, its policy engine and its hooks. The highest priority wins, even an allow."""

import re
from collections.abc import Iterator
from typing import Any

from mcpver.clients.client import (
    Client,
    RuleContext,
    group_merged_files,
    make_name_rule,
    make_server_rule,
    read_allowlist,
    read_decision,
)
from mcpver.clients.documents.node import Node
from mcpver.clients.files import ClientFile
from mcpver.clients.known.claude_hooks import regex_rule
from mcpver.clients.policy import Allowlist, ClientTool, Decision, PermissionRule, Policy

_DECISIONS = {"deny": Decision.DENY, "ask_user": Decision.ASK, "allow": Decision.ALLOW}
_TIERS = {"project": 3, "user": 4, "managed": 5}
# The settings that become rules of the engine, with their priorities there.
_SETTINGS = (
    ("exclude", Decision.DENY, 4.4),
    ("confirmationRequired", Decision.ASK, 4.35),
    ("allowed", Decision.ALLOW, 4.3),
)
_TRUSTED, _LISTED, _EXCLUDED = 4.2, 4.1, 4.9
_CONDITIONS = ("argsPattern", "modes", "interactive", "subagent")
_SYSTEM = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli", "C:/ProgramData/gemini-cli")


def spell_tool(tool: ClientTool) -> str:
    name = f"{tool.server}_{tool.name}"
    name = re.sub(r"[^A-Za-z0-9_.:-]", "_", name if name.startswith("mcp_") else f"mcp_{name}")
    return f"{name[:30]}...{name[-30:]}" if len(name) > 63 else name


def _spellings(tool: ClientTool) -> tuple[str, str]:
    return spell_tool(tool), f"mcp_{tool.server}_{spell_tool(tool)}"


def _policies(reading: RuleContext) -> Iterator[Policy]:
    for files in group_merged_files(reading.data):
        rules, gates = _settings(reading, [file for file in files if file.syntax == "json"])
        conditional: dict[str, list[PermissionRule]] = {"": rules}
        tables = [
            (file, table) for file in files if file.syntax == "toml" for table in file.root["rule"].items()
        ]
        for order, (file, table) in enumerate(tables):
            condition = "".join(
                f"{key}={file.text[table[key].start : table[key].end]}" for key in _CONDITIONS if table[key]
            )
            conditional.setdefault(condition, []).extend(_engine_rules(reading, file, table, order))
        for condition, own in conditional.items():
            yield Policy(own, Decision.ASK, gates, inherited=rules if condition else ())
    for file in reading.data:
        for event in ("BeforeTool", "AfterTool"):
            hooks: dict[str, list[PermissionRule]] = {}
            for group in file.root["hooks"][event].items():
                if (matcher := group["matcher"]).text not in ("", "*"):
                    is_ours = any(f"mcp_{key}_" in matcher.text for key in reading.keys)
                    commands = str([handler["command"].text for handler in group["hooks"].items()])
                    hooks.setdefault(commands, []).append(regex_rule(file, matcher, spell_tool, is_ours))
            yield from (Policy(own, Decision.ALLOW, is_hook=True) for own in hooks.values())


def _settings(reading: RuleContext, files: list[ClientFile]) -> tuple[list[PermissionRule], list[Allowlist]]:
    rules: list[PermissionRule] = []
    gates: list[Allowlist] = []
    # A later file's block replaces an earlier one's.
    for file in [file for file in files if any(reading.blocks(file.root["mcpServers"]))][-1:]:
        for block, key in reading.blocks(file.root["mcpServers"]):
            included, gate = read_allowlist(file, block["includeTools"], key, takes_arguments=True)
            rules += [
                *included,
                *(make_name_rule(file, n, Decision.DENY, key) for n in file.names(block["excludeTools"])),
            ]
            rules += (
                [make_server_rule(file, block["trust"], Decision.ALLOW, key, rank=_TRUSTED)]
                if block["trust"].value is True
                else []
            )
            gates += gate
    for file in files:
        for name, decision, rank in _SETTINGS:
            rules += [
                _rule(reading, file, node, "", decision, rank=rank)
                for node in file.root["tools"][name].strings()
            ]
        rules += [
            _server(file, node, Decision.DENY, rank=_EXCLUDED)
            for node in file.root["mcp"]["excluded"].strings()
        ]
        if allowed := file.root["mcp"]["allowed"].strings():
            gates.append(only_these := Allowlist())
            rules += [_server(file, node, Decision.ALLOW, gate=only_these) for node in allowed]
            rules += [_server(file, node, Decision.ALLOW, rank=_LISTED) for node in allowed]
    return rules, gates


def _server(file: ClientFile, node: Node, decision: Decision, **options: Any) -> PermissionRule:
    return PermissionRule(
        file=file,
        node=node,
        decision=decision,
        matches=lambda tool: node.text in ("*", tool.server),
        spell=lambda tool: tool.server,
        noun=f"{'denied' if decision is Decision.DENY else 'allowed'} server",
        **options,
    )


def _engine_rules(reading: RuleContext, file: ClientFile, table: Node, order: int) -> list[PermissionRule]:
    decision, priority, names = (
        read_decision(_DECISIONS, table["decision"]),
        table["priority"].value,
        table["toolName"],
    )
    if decision is None:
        return []
    # Of two with one priority, the first wins.
    rank = _TIERS[file.place.level] + (priority if isinstance(priority, int) else 0) / 1000 - order / 1e9
    hints = {key.text: value.value for key, value in table["toolAnnotations"].members()}
    options: dict[str, Any] = {
        "rank": rank,
        "by_hand": "its arguments may have new names" * bool(table["argsPattern"]),
    }
    if not names:
        flaw = 'Gemini CLI refuses a file in which a rule has no toolName; for the whole server, write toolName = "*"'
        return [_rule(reading, file, table["mcpName"], table["mcpName"].text, decision, flaw=flaw)] * bool(
            table["mcpName"]
        )
    rules = [
        _rule(reading, file, node, table["mcpName"].text, decision, hints, **options)
        for node in names.strings() or [names]
    ]
    for rule in rules if table["mcpName"].text == reading.key != reading.new_key else ():
        # Under a new key it is the whole rule that needs a copy.
        rule.written, rule.node, rule.unit, rule.spell = (
            rule.entry,
            table["mcpName"],
            table,
            lambda tool: tool.server,
        )
    return rules


def _rule(
    reading: RuleContext,
    file: ClientFile,
    node: Node,
    server: str,
    decision: Decision,
    hints: dict[str, object] | None = None,
    **options: Any,
) -> PermissionRule:
    name = node.text
    whole = "mcp_*" if (server, name) == ("*", "*") else f"mcp_{server}_{name}" if server else name

    def matches(tool: ClientTool) -> bool:
        own = f"mcp_{tool.server}_"
        if server not in ("", "*", tool.server) or any(
            tool.hints.get(k) is not v for k, v in (hints or {}).items()
        ):
            return False
        return whole in ("*", "mcp_*", spell_tool(tool), own + spell_tool(tool)) or (
            whole == f"{own}*" and spell_tool(tool).startswith(own)
        )

    def spell(tool: ClientTool) -> str:
        return spell_tool(tool).removeprefix(f"mcp_{tool.server}_" * bool(server))

    longest = max(
        (key for key in (*reading.keys, *reading.other_keys) if whole.startswith(f"mcp_{key}_")),
        key=len,
        default="",
    )
    if ("*" in whole and not re.fullmatch(r"\*|mcp_(\*|[^*]+_\*)", whole)) or (
        name != "*" and "*" in name and server
    ):
        options.setdefault("flaw", "Gemini CLI's only wildcards are *, mcp_* and mcp_SERVER_*")
    is_ours = (server or longest) in reading.keys and not hints
    options["literal"] = None if "*" in whole else (whole, _spellings)
    return PermissionRule(
        file=file, node=node, decision=decision, matches=matches, spell=spell, is_ours=is_ours, **options
    )


CLIENT = Client(
    id="gemini-cli",
    paths=r"\.gemini/(settings\.json|policies/[^/]+\.toml)",
    user_files=[
        f"{{GEMINI_CLI_HOME|{{home}}}}/.gemini/{name}" for name in ("settings.json", "policies/*.toml")
    ],
    managed_files=[f"{folder}/{name}" for folder in _SYSTEM for name in ("settings.json", "policies/*.toml")],
    markers=["includeTools", "excludeTools", "toolName", "mcpName", "BeforeTool"],
    server_lists=lambda root: [root["mcpServers"]],
    policies=_policies,
    whole_server="mcp_{}_*",
)
