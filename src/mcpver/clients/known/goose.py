"""Goose: permission.yaml, and each extension's list of tools."""

import re
from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext, RuleGrammar, group_merged_files, read_allowlist
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy
from mcpver.diff.acceptance.limits import sanitize_name

# In the order in which they are checked.
_LISTS = {"always_allow": Decision.ALLOW, "ask_before": Decision.ASK, "never_allow": Decision.DENY}
_NAME = RuleGrammar(lambda tool: f"{sanitize_name(''.join(tool.server.split())).lower()}__{tool.name}")


def _policies(reading: RuleContext) -> Iterator[Policy]:
    for files in group_merged_files(reading.data):
        rules, gates, mode = list[PermissionRule](), list[Allowlist](), ""
        for file in files:
            for order, (key, decision) in enumerate(_LISTS.items()):
                rules += [
                    _NAME.rule(reading, file, n, decision, rank=-order)
                    for n in file.names(file.root["user"][key])
                ]
            for block, server in reading.blocks(file.root["extensions"]):
                included, gate = read_allowlist(file, block["available_tools"], server)
                # An empty list means all.
                rules, gates = rules + included, gates + gate * bool(included)
            mode = file.root["GOOSE_MODE"].text or mode
        if mode == "auto" and any(rule.is_ours and not rule.gate for rule in rules):
            reading.notes.append("GOOSE_MODE is auto, in which Goose ignores permission.yaml")
        yield Policy(rules, Decision.ASK if mode == "approve" else Decision.UNRULED, gates)


CLIENT = Client(
    id="goose",
    paths=r"\.?goose/(config/)?(permission|config)\.yaml",
    user_files=[
        f"{folder}/{name}.yaml"
        for folder in (
            "{config}/goose",
            "{app}/Block/goose/config",
            "{GOOSE_PATH_ROOT|{config}/goose}/config",
        )
        for name in ("config", "permission")
    ],
    markers=["never_allow", "always_allow", "ask_before", "available_tools"],
    server_lists=lambda root: [root["extensions"]],
    key_in=re.compile(r"([\w-]+?)__"),
    policies=_policies,
)
