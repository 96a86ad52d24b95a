"""The rules in the flags of a command that starts Copilot CLI, and in the frontmatter of an agent."""

import re

from mcpver.clients.client import RuleContext
from mcpver.clients.documents.words import read_entries, read_flag_values
from mcpver.clients.files import ClientFile
from mcpver.clients.known.copilot.grammar import make_filter_rule, make_permission_rule
from mcpver.clients.known.copilot.settings import read_server_block
from mcpver.clients.policy import Allowlist, Decision, Policy
from mcpver.support.documents.node import NOTHING, Node

_ALLOWS_ALL = re.compile(
    r"--(allow-all(-tools)?|yolo)(?![\w-])|COPILOT_ALLOW_ALL=[\"']?(?i:true|1|yes|on|y)\b"
)
_INLINE_SERVERS = re.compile(r"""--additional-mcp-config[=\s]\s*["']\s*\{""")


def read_flags(context: RuleContext, file: ClientFile, start: int, end: int) -> Policy:
    """Read the rules in one command's flags."""

    def read_values(flag: str) -> list[Node]:
        return list(read_flag_values(file.text, flag, start, end))

    rules = []
    for flag, decision in (("deny-tool", Decision.DENY), ("allow-tool", Decision.ALLOW)):
        rules += [make_permission_rule(context, file, word, decision) for word in read_values(flag)]
    # With --available-tools, Copilot ignores --excluded-tools.
    available = read_values("available-tools")
    allowlist = Allowlist() if available else None
    for word in available or read_values("excluded-tools"):
        rules.append(make_filter_rule(context, file, word, allowlist, is_flag=True))
    fallback = Decision.ALLOW if _ALLOWS_ALL.search(file.text, start, end) else Decision.ASK
    return Policy(rules, fallback, [allowlist] if allowlist else [])


def find_inline_servers(file: ClientFile, start: int, end: int) -> Node:
    """Find the servers that a command gives as JSON. They replace those of the same key in any file."""
    found = _INLINE_SERVERS.search(file.text, start, end)
    return file.read_embedded_json(found.start(), end)["mcpServers"] if found else NOTHING


def read_agent(context: RuleContext, file: ClientFile) -> Policy:
    """Read an agent's list of tools, and the filters of its own servers."""
    block = read_server_block(context, file, file.root["mcp-servers"], is_in_use=False)
    rules, allowlists = list(block.rules), list(block.allowlists)
    if file.root["tools"]:
        allowlist = Allowlist()
        allowlists.append(allowlist)
        for node in read_entries(file.text, file.root["tools"]):
            rules.append(make_filter_rule(context, file, node, allowlist, is_flag=False))
    return Policy(rules, Decision.UNRULED, allowlists)
