"""OpenAI: the Responses API's MCP tool, and the Agents SDK's local servers, in JSON, Python or TypeScript."""

import re
from collections.abc import Iterator
from typing import Any

from mcpver.clients.client import Client, RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy
from mcpver.clients.rule_builders import make_name_rule, make_server_rule, read_allowlist, read_decision
from mcpver.support.documents.node import Node

_APPROVALS = {"always": Decision.ASK, "never": Decision.ALLOW}
_TOOL_APPROVALS: dict[object, Decision] = {True: Decision.ASK, False: Decision.ALLOW}
_TOOL_APPROVALS.update(_APPROVALS.items())
_FILTER_KEYS = ("tool_filter", "toolFilter")
_BLOCKED_KEYS = ("blocked_tool_names", "blockedToolNames")
_ALLOWED_KEYS = ("allowed_tool_names", "allowedToolNames")


def _read_policies(context: RuleContext) -> Iterator[Policy]:
    for file in context.files:
        for node in file.root.walk():
            if label := node.either("server_label", "serverLabel"):
                # A label without text is computed, so it may be the audited server's.
                if label.text in ("", *context.keys):
                    yield _read_hosted_tool(file, node, is_named=bool(label.text))
            elif policy := _read_local_server(context, file, node):
                yield policy


def _read_hosted_tool(file: ClientFile, tool: Node, *, is_named: bool) -> Policy:
    allowed = tool.either("allowed_tools", "allowedTools")
    approval = tool.either("require_approval", "requireApproval")
    allowlist = Allowlist()
    rules = _read_filter(file, allowed, Decision.ALLOW, is_named, allowlist=allowlist)
    allowlists = [allowlist] if rules else []
    for word, decision in _APPROVALS.items():
        rules += _read_filter(file, approval[word], decision, is_named)
    if approval.text == "never" and is_named:
        rules.append(make_server_rule(file, approval, Decision.ALLOW, None))
    # What becomes of a name that an `always` filter leaves out is not documented.
    fallback = Decision.UNRULED if approval["always"] and not approval["never"] else Decision.ASK
    return Policy(rules, fallback, allowlists)


def _read_local_server(context: RuleContext, file: ClientFile, server: Node) -> Policy | None:
    """Read a server of the Agents SDK. Return None if it has no rules, or is clearly another server."""
    tool_filter, approval = _find_tool_filter(server), server["require_approval"]
    rules, allowlists = read_allowlist(file, tool_filter.either(*_ALLOWED_KEYS, "allowed"), None)
    if not rules:
        # An empty list means no tools in Python and all in TypeScript, so nothing is concluded from it.
        allowlists = []
    for node in tool_filter.either(*_BLOCKED_KEYS, "blocked").strings():
        rules.append(make_name_rule(file, node, Decision.DENY, None))
    rules += _read_local_approvals(file, approval)
    if not rules:
        return None
    name = server["name"].text
    is_named = _is_name_of_server(context, name)
    is_title = " " in name
    if name and not is_named and not is_title:
        return None
    for rule in rules:
        rule.names_audited_server = is_named
    # Here a tool that is not mentioned needs no approval.
    always_asks = approval.text == "always" or approval.value is True
    return Policy(rules, Decision.ASK if always_asks else Decision.ALLOW, allowlists)


def _find_tool_filter(node: Node) -> Node:
    """Find a server's filter. One that is built apart from any server counts as its own server."""
    tool_filter = node.either(*_FILTER_KEYS)
    belongs_to_server = node.key is not None and node.key.text in _FILTER_KEYS
    if not tool_filter and not belongs_to_server and node.either(*_BLOCKED_KEYS, *_ALLOWED_KEYS):
        return node
    return tool_filter


def _read_local_approvals(file: ClientFile, approval: Node) -> Iterator[PermissionRule]:
    """Read `require_approval`, which maps a word to a filter, or a tool's name to a word or a boolean."""
    for key, value in approval.members():
        if (decision := read_decision(_TOOL_APPROVALS, value)) is not None:
            yield make_name_rule(file, key, decision, None)
        elif key.text in _APPROVALS:
            yield from _read_filter(file, value, _APPROVALS[key.text], is_named=True)


def _read_filter(
    file: ClientFile, tool_filter: Node, decision: Decision, is_named: bool, **options: Any
) -> list[PermissionRule]:
    """Read a list of names, or an object with names and `read_only`, which must both hold."""
    names = tool_filter.either("tool_names", "toolNames") or tool_filter
    rules = [
        make_name_rule(file, name, decision, None, names_audited_server=is_named, **options)
        for name in names.strings()
    ]
    read_only = tool_filter.either("read_only", "readOnly")
    if isinstance(read_only.value, bool):
        rules = rules or [make_server_rule(file, read_only, decision, None, **options)]
        for rule in rules:
            rule.add_condition(lambda tool: tool.is_read_only is read_only.value)
    return rules


def _is_name_of_server(context: RuleContext, name: str) -> bool:
    """Tell whether a name has the words of the server's key. A title, which has spaces, may have more."""
    if not name:
        return False
    if " " in name:
        return any(_distinctive_words(key) <= _distinctive_words(name) for key in context.keys)
    return any(_distinctive_words(key) == _distinctive_words(name) for key in context.keys)


def _distinctive_words(name: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", name.lower())) - {"mcp", "server"}


CLIENT = Client(
    id="openai",
    markers=["server_label", "serverLabel", "_tool_names", "ToolNames", "toolFilter", "require_approval"],
    policies=_read_policies,
    whole_server='require_approval = "always"',
)
