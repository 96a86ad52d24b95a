"""Codex. Tables merge by key, and a later file's list replaces an earlier one's."""

from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import ServerSpelling
from mcpver.clients.files import ClientFile, group_merged_files, select_shared_files
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import make_name_rule, make_server_rule, read_allowlist, read_decision
from mcpver.support.documents.node import Node

# In `auto` and `writes`, a tool's own hints decide whether a person is asked.
_MODES = {
    "prompt": Decision.ASK,
    "approve": Decision.ALLOW,
    "auto": Decision.UNRULED,
    "writes": Decision.UNRULED,
}


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    files = [file for file in context.data_files if file.syntax == "toml"]
    groups = group_merged_files(files)
    # What a project replaces still decides in every other folder.
    shared = select_shared_files(files)
    if shared and shared not in groups:
        groups.append(shared)
    for group in groups:
        keys = [key for key in context.keys if _find_blocks(group, key)]
        rules: list[PermissionRule] = []
        allowlists: list[Allowlist] = []
        for key in keys:
            policy = _read_server(_find_blocks(group, key), key if len(keys) > 1 else None)
            rules += policy.rules
            allowlists += policy.allowlists
        yield Policy(rules, Decision.UNRULED, allowlists)


def _find_blocks(files: list[ClientFile], key: str) -> list[tuple[ClientFile, Node]]:
    return [
        (file, servers[key]) for file in files for servers in _find_server_lists(file.root) if servers[key]
    ]


def _read_server(blocks: list[tuple[ClientFile, Node]], bound_key: str | None) -> Policy:
    """Merge the blocks of one server, and read the result."""
    settings: dict[str, tuple[ClientFile, Node]] = {}
    tool_rules: dict[str, PermissionRule] = {}
    for file, block in blocks:
        settings |= {name.text: (file, value) for name, value in block.members()}
        for name, tool_settings in block["tools"].members():
            mode = tool_settings["approval_mode"]
            if (decision := read_decision(_MODES, mode)) is not None:
                tool_rules[name.text] = make_name_rule(
                    file, name, decision, bound_key, rank=1, noun=mode.text
                )
    rules: list[PermissionRule] = []
    allowlists: list[Allowlist] = []
    if "enabled_tools" in settings:
        rules, allowlists = read_allowlist(*settings["enabled_tools"], bound_key)
    if "disabled_tools" in settings:
        file, names = settings["disabled_tools"]
        rules += [make_name_rule(file, name, Decision.DENY, bound_key) for name in file.read_names(names)]
    if "default_tools_approval_mode" in settings:
        file, mode = settings["default_tools_approval_mode"]
        rules.append(make_server_rule(file, mode, _MODES.get(mode.text, Decision.UNRULED), bound_key))
    return Policy([*rules, *tool_rules.values()], Decision.UNRULED, allowlists)


def _find_server_lists(root: Node) -> list[Node]:
    return [root["mcp_servers"], *(plugin["mcp_servers"] for _, plugin in root["plugins"].members())]


CLIENT = Client(
    id="codex",
    paths=r"\.codex/config\.toml",
    user_files=["{CODEX_HOME|{home}/.codex}/config.toml"],
    markers=["mcp_servers"],
    server_lists=_find_server_lists,
    server_spelling=ServerSpelling(
        headers=("http_headers",),
        cwd=("cwd",),
        reference=None,
        variable_keys=("env_vars", "bearer_token_env_var", "env_http_headers"),
        bearer_variable=("bearer_token_env_var",),
        header_variables=("env_http_headers",),
    ),
    policies=_read_policies,
    whole_server="enabled_tools",
    setting_words=["approval_mode", *_MODES],
)
