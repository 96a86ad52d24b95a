"""The settings in a server's block. Tables merge by key, and a later layer's list replaces an earlier one's."""

import json
import re
from collections.abc import Callable, Iterator

from mcpver.clients.client import RuleContext
from mcpver.clients.known.codex.setups import CodexSetup
from mcpver.clients.layers import SettingsLayer
from mcpver.clients.policy import FILTER_RANK, Allowlist, ClientTool, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import make_built_in_rule, make_name_rule, make_server_rule, read_allowlist
from mcpver.support.documents.node import Node

# In `auto` and `writes`, a tool's own hints decide whether a person is asked.
MODES = {
    "prompt": Decision.ASK,
    "approve": Decision.ALLOW,
    "auto": Decision.UNRULED,
    "writes": Decision.UNRULED,
}
_DEFAULT_RANK = -1
_TOOL_RANK = 1
# What the hints decide under a tool's own mode stands above the rule that sets the mode.
_TOOL_HINTS_RANK = 2
_NO_APPROVAL_RANK = 3


def find_server_lists(root: Node) -> list[Node]:
    """Find the maps of servers in one layer: its own, and those of plugins."""
    return [root["mcp_servers"], *(plugin["mcp_servers"] for _, plugin in root["plugins"].members())]


def read_server_policy(context: RuleContext, setup: CodexSetup) -> Policy:
    """Read what one setup decides about the audited server's tools."""
    blocks_by_key = {key: blocks for key in context.keys if (blocks := _find_blocks(setup, key))}
    rules: list[PermissionRule] = []
    allowlists: list[Allowlist] = []
    for key, blocks in blocks_by_key.items():
        server = _MergedServer(blocks, key if len(blocks_by_key) > 1 else None)
        listed, server_allowlists = server.read_enabled_tools()
        rules += [*listed, *server.read_filters(), *server.read_default_mode(), *server.read_tool_modes()]
        allowlists += server_allowlists
        if setup.skips_approvals:
            rules.append(server.make_no_approval_rule())
    return Policy(rules, Decision.ALLOW, allowlists)


def _find_blocks(setup: CodexSetup, key: str) -> list[SettingsLayer]:
    blocks = []
    for file, settings in setup.layers:
        blocks += [
            SettingsLayer(file, servers[key]) for servers in find_server_lists(settings) if servers[key]
        ]
    return blocks


def _needs_approval(mode: str, tool: ClientTool) -> bool:
    """Tell whether Codex asks about a tool in the mode `auto` or `writes`."""
    if tool.is_read_only:
        return False
    is_harmless = tool.hints.get("destructiveHint") is False and tool.hints.get("openWorldHint") is False
    return mode == "writes" or not is_harmless


class _MergedServer:
    def __init__(self, blocks: list[SettingsLayer], bound_key: str | None) -> None:
        self._bound_key = bound_key
        self._settings: dict[str, SettingsLayer] = {}
        # Each tool's own table, where that sets a mode.
        self._tools: dict[str, SettingsLayer] = {}
        for file, block in blocks:
            self._settings |= {name.text: SettingsLayer(file, value) for name, value in block.members()}
            for name, table in block["tools"].members():
                if table["approval_mode"].text in MODES:
                    self._tools[name.text] = SettingsLayer(file, table)
        # What Codex does by itself is reported here. The lowest block is in force in the most setups.
        self._entry = min(blocks, key=lambda block: block.file.location.level == "managed")

    def read_enabled_tools(self) -> tuple[list[PermissionRule], list[Allowlist]]:
        if "enabled_tools" not in self._settings:
            return [], []
        return read_allowlist(*self._settings["enabled_tools"], self._bound_key)

    def read_filters(self) -> Iterator[PermissionRule]:
        if "disabled_tools" in self._settings:
            file, names = self._settings["disabled_tools"]
            for name in file.read_names(names):
                yield make_name_rule(file, name, Decision.DENY, self._bound_key)
        if "enabled" in self._settings and self._settings["enabled"].settings.value is False:
            yield make_server_rule(
                *self._settings["enabled"], Decision.DENY, self._bound_key, rank=FILTER_RANK
            )
        yield self._make_built_in_rule(
            Decision.DENY,
            lambda tool: tool.is_hidden_from_model,
            "hides a tool that is for apps",
            FILTER_RANK,
        )

    def read_default_mode(self) -> Iterator[PermissionRule]:
        setting = self._settings.get("default_tools_approval_mode")
        mode = setting.settings.text if setting else "auto"
        if setting and mode in ("prompt", "approve"):
            yield make_server_rule(*setting, MODES[mode], self._bound_key)
            return
        rule = self._make_hints_rule(mode, _DEFAULT_RANK)
        if self._entry.file.syntax == "toml":
            rule.spell_setting = self._spell_prompt_setting
        yield rule

    def read_tool_modes(self) -> Iterator[PermissionRule]:
        for file, table in self._tools.values():
            assert table.key is not None
            mode = table["approval_mode"].text
            rule = make_name_rule(file, table.key, MODES[mode], self._bound_key, rank=_TOOL_RANK, noun=mode)
            if file.syntax != "toml":
                rule.manual_reason = "it needs a flag of its own"
            yield rule
            if rule.decision is Decision.UNRULED:
                yield self._make_built_in_rule(Decision.ALLOW, rule.matches, "runs a tool", _TOOL_HINTS_RANK)
                asks = self._make_hints_rule(mode, _TOOL_HINTS_RANK)
                asks.add_condition(rule.matches)
                yield asks

    def make_no_approval_rule(self) -> PermissionRule:
        return self._make_built_in_rule(Decision.ALLOW, lambda _: True, "never asks", _NO_APPROVAL_RANK)

    def _make_hints_rule(self, mode: str, rank: float) -> PermissionRule:
        subject = "is not read-only" if mode == "writes" else "may do harm"
        return self._make_built_in_rule(
            Decision.ASK, lambda tool: _needs_approval(mode, tool), f"asks about a tool that {subject}", rank
        )

    def _make_built_in_rule(
        self, decision: Decision, matches: Callable[[ClientTool], bool], shown_as: str, rank: float
    ) -> PermissionRule:
        file, block = self._entry
        rule = make_built_in_rule(file, block.key or block, decision, matches, shown_as, rank=rank)
        rule.add_condition(lambda tool: self._bound_key in (None, tool.server))
        return rule

    def _spell_prompt_setting(self, tool: ClientTool) -> str:
        block = self._entry.settings
        assert block.key is not None
        keys = [*reversed(block.enclosing_keys()), block.key.text, "tools", tool.name]
        header = ".".join(map(_spell_toml_key, keys))
        return f'[{header}]\napproval_mode = "prompt"'


def _spell_toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else json.dumps(key, ensure_ascii=False)
