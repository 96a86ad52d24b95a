"""Goose: permission.yaml, and each extension's list of tools."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import ServerSpelling
from mcpver.clients.files import ClientFile, group_merged_files
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import RuleGrammar, read_allowlist
from mcpver.clients.tool_names import spell_for_goose

# In the order in which Goose checks them. The first list that has a tool decides.
_LISTS = {"always_allow": Decision.ALLOW, "ask_before": Decision.ASK, "never_allow": Decision.DENY}
_GRAMMAR = RuleGrammar(spell_for_goose)
_FOLDERS = ("{config}/goose", "{app}/Block/goose/config", "{GOOSE_PATH_ROOT|{config}/goose}/config")


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    for files in group_merged_files(context.data_files):
        rules: list[PermissionRule] = []
        allowlists: list[Allowlist] = []
        mode = ""
        for file in files:
            rules += _read_permissions(context, file)
            for block, key in context.find_blocks(file.root["extensions"]):
                available, block_allowlists = read_allowlist(file, block["available_tools"], key)
                # An empty list means all tools.
                if available:
                    rules += available
                    allowlists += block_allowlists
            mode = file.root["GOOSE_MODE"].text or mode
        if mode == "auto" and any(rule.names_audited_server and not rule.allowlist for rule in rules):
            context.notes.append("GOOSE_MODE is auto, in which Goose ignores permission.yaml")
        yield Policy(rules, Decision.ASK if mode == "approve" else Decision.UNRULED, allowlists)


def _read_permissions(context: RuleContext, file: ClientFile) -> Iterator[PermissionRule]:
    for position, (key, decision) in enumerate(_LISTS.items()):
        for node in file.read_names(file.root["user"][key]):
            yield _GRAMMAR.make_rule(context, file, node, decision, rank=-position)


CLIENT = Client(
    id="goose",
    paths=r"\.?goose/(config/)?(permission|config)\.yaml",
    user_files=[f"{folder}/{name}" for folder in _FOLDERS for name in ("config.yaml", "permission.yaml")],
    markers=["never_allow", "always_allow", "ask_before", "available_tools"],
    server_lists=lambda root: [root["extensions"]],
    server_spelling=ServerSpelling(
        command=("cmd",), url=("uri",), env=("envs",), variable_keys=("env_keys",)
    ),
    key_in_rule=re.compile(r"([\w-]+?)__"),
    policies=_read_policies,
)
