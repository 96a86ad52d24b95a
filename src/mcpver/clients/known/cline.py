"""Cline and Roo: plain names in the block of a server. Kiro and Windsurf have such blocks too."""

from collections.abc import Iterator, Mapping
from typing import Any

from mcpver.clients.client import Client, RuleContext, make_name_rule
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Decision, PermissionRule, Policy

_STORAGE = "{app}/*/User/globalStorage"


def block_rules(
    reading: RuleContext, file: ClientFile, lists: Mapping[str, Decision], **options: Any
) -> list[PermissionRule]:
    """A `*` approves every tool, and disables none."""
    has_star = options.pop("has_star", False)
    return [
        make_name_rule(file, node, decision, key, has_star=has_star and decision is Decision.ALLOW, **options)
        for block, key in reading.blocks(file.root["mcpServers"])
        for name, decision in lists.items()
        for node in file.names(block[name])
    ]


def _is_roos(reading: RuleContext, file: ClientFile) -> bool:
    """For a file that is known only by its shape."""
    return any(
        block.either("alwaysAllow", "disabledTools") for block, _ in reading.blocks(file.root["mcpServers"])
    )


def _cline(reading: RuleContext) -> Iterator[Policy]:
    for file in reading.data:
        if file.place.owners or not _is_roos(reading, file):
            # Older versions said alwaysAllow.
            lists = dict.fromkeys(("autoApprove", "alwaysAllow"), Decision.ALLOW)
            yield Policy(block_rules(reading, file, lists), Decision.ASK)


def _roo(reading: RuleContext) -> Iterator[Policy]:
    """A project's block replaces the user's, so each file decides alone."""
    for file in reading.data:
        if file.place.owners or _is_roos(reading, file):
            lists = {"alwaysAllow": Decision.ALLOW, "disabledTools": Decision.DENY}
            lists |= {} if file.place.owners else {"autoApprove": Decision.ALLOW}
            yield Policy(block_rules(reading, file, lists, has_star=True), Decision.ASK)


CLINE = Client(
    id="cline",
    paths=r"cline_mcp_settings\.json",
    user_files=[
        f"{folder}/settings/cline_mcp_settings.json"
        for folder in ("{home}/.cline/data", f"{_STORAGE}/saoudrizwan.claude-dev")
    ],
    markers=["autoApprove"],
    server_lists=lambda root: [root["mcpServers"]],
    policies=_cline,
)
ROO = Client(
    id="roo",
    paths=r"\.roo/mcp\.json",
    user_files=[f"{_STORAGE}/rooveterinaryinc.roo-cline/settings/mcp_settings.json"],
    markers=["alwaysAllow", "disabledTools"],
    server_lists=lambda root: [root["mcpServers"]],
    policies=_roo,
)
