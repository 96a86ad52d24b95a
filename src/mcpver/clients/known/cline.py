"""Cline and its fork Roo, which list plain tool names in the block of a server. Cline also has one global list."""

from collections.abc import Iterator

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.configured_server import EDITOR_REFERENCE, ServerSpelling
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Decision, Policy
from mcpver.clients.rule_builders import RuleGrammar, read_block_rules
from mcpver.clients.tool_names import spell_for_cline

_EXTENSION_STORAGE = "{app}/*/User/globalStorage"
# Older versions of Cline said alwaysAllow.
_CLINE_LISTS = {"autoApprove": Decision.ALLOW, "alwaysAllow": Decision.ALLOW}
_CLINE_GLOBAL_SETTINGS = r"settings/global-settings\.json"
_CLINE_GRAMMAR = RuleGrammar(spell_for_cline)
_ROO_LISTS = {"alwaysAllow": Decision.ALLOW, "disabledTools": Decision.DENY}
_SERVER_SPELLING = ServerSpelling(cwd=("cwd",), reference=EDITOR_REFERENCE)


def _looks_like_roo(context: RuleContext, file: ClientFile) -> bool:
    """Tell the two clients apart, for a file whose path does not."""
    return any(block.either(*_ROO_LISTS) for block, _ in context.find_blocks(file.root["mcpServers"]))


def _read_cline_policies(context: RuleContext) -> Iterator[Policy]:
    disabled = [
        _CLINE_GRAMMAR.make_rule(context, file, name, Decision.DENY)
        for file in context.data_files
        if file.is_at(_CLINE_GLOBAL_SETTINGS)
        for name in file.read_names(file.root["disabledTools"])
    ]
    yield Policy(disabled, Decision.ASK)
    for file in context.data_files:
        if file.location.owners or not _looks_like_roo(context, file):
            yield Policy(read_block_rules(context, file, _CLINE_LISTS), Decision.ASK, inherited=disabled)


def _read_roo_policies(context: RuleContext) -> Iterator[Policy]:
    """Read a policy for each file, because a project's block replaces the user's."""
    for file in context.data_files:
        if file.location.owners:
            lists = _ROO_LISTS
        elif _looks_like_roo(context, file):
            # Cline leaves this file to Roo, so Cline's list is read here too.
            lists = _ROO_LISTS | _CLINE_LISTS
        else:
            continue
        yield Policy(read_block_rules(context, file, lists, star_approves_all=True), Decision.ASK)


CLINE = Client(
    id="cline",
    paths=rf"cline_mcp_settings\.json|\.cline/data/{_CLINE_GLOBAL_SETTINGS}",
    user_files=[
        "{home}/.cline/data/settings/cline_mcp_settings.json",
        "{home}/.cline/data/settings/global-settings.json",
        f"{_EXTENSION_STORAGE}/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
    ],
    markers=["autoApprove"],
    server_lists=lambda root: [root["mcpServers"]],
    server_spelling=_SERVER_SPELLING,
    policies=_read_cline_policies,
)
ROO = Client(
    id="roo",
    paths=r"\.roo/mcp\.json",
    user_files=[f"{_EXTENSION_STORAGE}/rooveterinaryinc.roo-cline/settings/mcp_settings.json"],
    markers=["alwaysAllow", "disabledTools"],
    server_lists=lambda root: [root["mcpServers"]],
    server_spelling=_SERVER_SPELLING,
    policies=_read_roo_policies,
)
