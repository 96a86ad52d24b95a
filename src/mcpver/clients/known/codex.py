"""Codex. Tables merge by key, and a later file's list replaces an earlier one's."""

from collections.abc import Iterator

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
from mcpver.clients.policy import Decision, PermissionRule, Policy

# In `auto` and `writes`, a tool's own hints decide whether a person is asked.
_MODES = {
    "prompt": Decision.ASK,
    "approve": Decision.ALLOW,
    "auto": Decision.UNRULED,
    "writes": Decision.UNRULED,
}


def _policies(reading: RuleContext) -> Iterator[Policy]:
    files = [file for file in reading.data if file.syntax == "toml"]
    sets = group_merged_files(files)
    # What a project replaces still decides in every other folder.
    shared = [file for file in files if file.place.level != "project"]
    for group in sets + [shared] * (bool(shared) and shared not in sets):
        keys = [
            key
            for key in reading.keys
            if any(servers[key] for file in group for servers in _lists(file.root))
        ]
        parts = [_server(group, key, key if len(keys) > 1 else None) for key in keys]
        yield Policy(
            [r for p in parts for r in p.rules], Decision.UNRULED, [g for p in parts for g in p.gates]
        )


def _server(files: list[ClientFile], key: str, bound: str | None) -> Policy:
    settings: dict[str, tuple[ClientFile, Node]] = {}
    overrides: dict[str, PermissionRule] = {}
    for file, block in ((layer, servers[key]) for layer in files for servers in _lists(layer.root)):
        settings |= {name.text: (file, value) for name, value in block.members()}
        for name, own in block["tools"].members():
            if (decision := read_decision(_MODES, own["approval_mode"])) is not None:
                overrides[name.text] = make_name_rule(
                    file, name, decision, bound, rank=1, noun=own["approval_mode"].text
                )
    rules, gates = (
        read_allowlist(*settings["enabled_tools"], bound) if "enabled_tools" in settings else ([], [])
    )
    if "disabled_tools" in settings:
        file, names = settings["disabled_tools"]
        rules += [make_name_rule(file, node, Decision.DENY, bound) for node in file.names(names)]
    if "default_tools_approval_mode" in settings:
        file, mode = settings["default_tools_approval_mode"]
        rules.append(make_server_rule(file, mode, _MODES.get(mode.text, Decision.UNRULED), bound))
    return Policy([*rules, *overrides.values()], Decision.UNRULED, gates)


def _lists(root: Node) -> list[Node]:
    return [root["mcp_servers"], *(plugin["mcp_servers"] for _, plugin in root["plugins"].members())]


CLIENT = Client(
    id="codex",
    paths=r"\.codex/config\.toml",
    user_files=["{CODEX_HOME|{home}/.codex}/config.toml"],
    markers=["mcp_servers"],
    server_lists=_lists,
    policies=_policies,
    whole_server="enabled_tools",
)
