"""Gemini CLI's settings, which it merges from several files, and the rules that they make."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.known.gemini.grammar import make_exclusion_rule, make_tool_rule, matches_server
from mcpver.clients.known.gemini.policy_files import (
    Tier,
    read_policy_files,
    resolve_policy_path,
    select_policy_files,
)
from mcpver.clients.known.gemini.rule_group import RuleGroup
from mcpver.clients.layers import SettingsLayer
from mcpver.clients.policy import FILTER_RANK, Allowlist, Decision, PermissionRule
from mcpver.clients.rule_builders import make_key_rule, make_name_rule, make_server_rule, read_allowlist
from mcpver.support.documents.node import Node

# Each setting becomes rules of the policy engine, with this priority there.
_EXCLUDED_SERVER_RANK = 4.9
_EXCLUDED_TOOL_RANK = 4.4
_CONFIRMED_TOOL_RANK = 4.35
_ALLOWED_TOOL_RANK = 4.3
_CORE_TOOL_RANK = 4.25
_OUTSIDE_CORE_RANK = 4.24
_TRUSTED_SERVER_RANK = 4.2
_ALLOWED_SERVER_RANK = 4.1

POLICY_PATH_TIERS = {"adminPolicyPaths": Tier.ADMIN, "policyPaths": Tier.USER}


class Setting(NamedTuple):
    """One value in the settings, with the file that it stands in."""

    file: ClientFile
    node: Node


def order_settings(files: Sequence[ClientFile]) -> list[SettingsLayer]:
    """Give the content of settings files in the order that the client merges them."""
    ordered = sorted(files, key=lambda file: not _holds_system_defaults(file))
    return [SettingsLayer(file, file.root) for file in ordered]


def read_settings(context: RuleContext, layers: Sequence[SettingsLayer]) -> dict[str, RuleGroup]:
    """Read the rules of merged settings, by the name of their setting. A setting that is absent is left out."""
    readers = {
        "mcpServers": _read_servers,
        "mcp.excluded": _read_excluded_servers,
        "mcp.allowed": _read_allowed_servers,
        "tools.exclude": _read_excluded_tools,
        "tools.confirmationRequired": _read_confirmed_tools,
        "tools.allowed": _read_allowed_tools,
        "tools.core": _read_core_tools,
    }
    groups = {}
    for name, read in readers.items():
        if values := _find_values(layers, name):
            groups[name] = read(context, values)
    for name, tier in POLICY_PATH_TIERS.items():
        if paths := list_policy_paths(layers, name):
            groups[name] = read_policy_files(context, select_policy_files(context, paths), tier)
    return groups


def list_policy_paths(layers: Sequence[SettingsLayer], name: str) -> list[Path]:
    """List the files and folders in `policyPaths` or `adminPolicyPaths`."""
    return [resolve_policy_path(file, node) for file, node in _list_entries(_find_values(layers, name))]


def read_server_filters(
    context: RuleContext,
    servers: Setting,
    include_key: str = "includeTools",
    exclude_key: str = "excludeTools",
) -> RuleGroup:
    """Read the two lists of plain names in the audited server's block."""
    group, file = RuleGroup(), servers.file
    for block, key in context.find_blocks(servers.node):
        included, allowlists = read_allowlist(file, block[include_key], key, takes_arguments=True)
        excluded = [
            make_name_rule(file, node, Decision.DENY, key) for node in file.read_names(block[exclude_key])
        ]
        group.rules += included + excluded
        group.allowlists += allowlists
    return group


def _holds_system_defaults(file: ClientFile) -> bool:
    path = file.location.path
    moved_to = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "")
    return path.name == "system-defaults.json" or path == Path(moved_to).absolute()


def _find_values(layers: Sequence[SettingsLayer], name: str) -> list[Setting]:
    """Find a setting in each layer that has it. The name has dots between its keys."""
    values = []
    for file, node in layers:
        value = node
        for key in name.split("."):
            value = value[key]
        if value:
            values.append(Setting(file, value))
    return values


def _list_entries(lists: Sequence[Setting]) -> Iterator[Setting]:
    for file, names in lists:
        for node in names.strings():
            yield Setting(file, node)


def _read_servers(context: RuleContext, values: list[Setting]) -> RuleGroup:
    with_block = [value for value in values if context.find_blocks(value.node)]
    if not with_block:
        return RuleGroup()
    # A later file's block replaces an earlier one's.
    servers = with_block[-1]
    group = read_server_filters(context, servers)
    for block, key in context.find_blocks(servers.node):
        if block["trust"].value is True:
            rule = make_server_rule(
                servers.file, block["trust"], Decision.ALLOW, key, rank=_TRUSTED_SERVER_RANK
            )
            rule.add_condition(lambda tool: matches_server(tool, tool.server))
            group.rules.append(rule)
    return group


def _read_excluded_servers(_: RuleContext, values: list[Setting]) -> RuleGroup:
    """A server that any file names is not started. Only the last file's `*` counts, as a rule of the engine."""
    rules = [
        make_key_rule(file, node, Decision.DENY, rank=FILTER_RANK) for file, node in _list_entries(values)
    ]
    for entry in _list_entries(values[-1:]):
        if entry.node.text == "*":
            rules.append(_make_engine_key_rule(entry, Decision.DENY, _EXCLUDED_SERVER_RANK))
    return RuleGroup(rules)


def _read_allowed_servers(_: RuleContext, values: list[Setting]) -> RuleGroup:
    """Each file's list shuts out the other servers. The last one also approves the tools of its servers."""
    group = RuleGroup()
    for file, keys in values:
        if keys.strings():
            allowlist = Allowlist()
            group.allowlists.append(allowlist)
            group.rules += [
                make_key_rule(file, key, Decision.ALLOW, allowlist=allowlist) for key in keys.strings()
            ]
    for entry in _list_entries(values[-1:]):
        group.rules.append(_make_engine_key_rule(entry, Decision.ALLOW, _ALLOWED_SERVER_RANK))
    return group


def _make_engine_key_rule(entry: Setting, decision: Decision, rank: float) -> PermissionRule:
    return make_key_rule(
        entry.file,
        entry.node,
        decision,
        matches=lambda tool: matches_server(tool, entry.node.text),
        rank=rank,
    )


def _read_excluded_tools(context: RuleContext, values: list[Setting]) -> RuleGroup:
    """Of the lists under `tools`, only this one is joined across files. For the others, the last file wins."""
    rules = []
    for file, node in _list_entries(values):
        if "*" in node.text:
            rules.append(make_tool_rule(context, file, node, Decision.DENY, rank=_EXCLUDED_TOOL_RANK))
        else:
            rules.append(make_exclusion_rule(context, file, node))
    return RuleGroup(rules)


def _read_confirmed_tools(context: RuleContext, values: list[Setting]) -> RuleGroup:
    file, names = values[-1]
    return RuleGroup(
        [
            make_tool_rule(context, file, node, Decision.ASK, rank=_CONFIRMED_TOOL_RANK)
            for node in names.strings()
        ]
    )


def _read_allowed_tools(context: RuleContext, values: list[Setting]) -> RuleGroup:
    return RuleGroup(_read_grants(context, values[-1], _ALLOWED_TOOL_RANK))


def _read_core_tools(context: RuleContext, values: list[Setting]) -> RuleGroup:
    """The list approves its tools, and denies every other tool that no higher rule decides about."""
    file, names = values[-1]
    deny_others = PermissionRule(
        file=file,
        node=names,
        decision=Decision.DENY,
        matches=lambda _: True,
        rank=_OUTSIDE_CORE_RANK,
        shown_as="every tool outside tools.core",
    )
    return RuleGroup([*_read_grants(context, values[-1], _CORE_TOOL_RANK), deny_others])


def _read_grants(context: RuleContext, names: Setting, rank: float) -> list[PermissionRule]:
    return [
        make_tool_rule(context, names.file, node, Decision.ALLOW, takes_arguments=True, rank=rank)
        for node in names.node.strings()
    ]
