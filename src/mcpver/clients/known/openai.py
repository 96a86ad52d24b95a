"""OpenAI: the Responses API's MCP tool, and the Agents SDK's local servers. In JSON, Python or TypeScript."""

import re
from collections.abc import Iterator
from typing import Any

from mcpver.clients.client import Client, RuleContext, make_name_rule, make_server_rule, read_allowlist
from mcpver.clients.documents.node import Node
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import Allowlist, Decision, PermissionRule, Policy

_APPROVALS = {"always": Decision.ASK, "never": Decision.ALLOW}
_BLOCKED = ("blocked_tool_names", "blockedToolNames", "blocked")
_ALLOWED = ("allowed_tool_names", "allowedToolNames", "allowed")


def _policies(reading: RuleContext) -> Iterator[Policy]:
    for file in reading.files:
        for node in file.root.walk():
            if label := node.either("server_label", "serverLabel"):
                if label.text in reading.keys or not label.text:
                    yield _hosted(file, node, is_ours=bool(label.text))
            elif (own := _local(file, node)) and (is_ours := _is_server(reading, node)) is not False:
                for rule in own.rules:
                    rule.is_ours = bool(is_ours)
                yield own


def _hosted(file: ClientFile, tool: Node, *, is_ours: bool) -> Policy:
    allowed, approval = (
        tool.either("allowed_tools", "allowedTools"),
        tool.either("require_approval", "requireApproval"),
    )
    gate = Allowlist()
    rules = _filter(file, allowed, Decision.ALLOW, gate=gate, is_ours=is_ours)
    gates = [gate] * bool(rules)
    for word, decision in _APPROVALS.items():
        rules += _filter(file, approval[word], decision, is_ours=is_ours)
    if approval.text == "never" and is_ours:
        rules.append(make_server_rule(file, approval, Decision.ALLOW, None))
    # What becomes of a name that an `always` filter leaves out is not documented.
    return Policy(
        rules, Decision.UNRULED if approval["always"] and not approval["never"] else Decision.ASK, gates
    )


def _local(file: ClientFile, server: Node) -> Policy | None:
    """Here a tool that is not mentioned needs no approval."""
    approval, names = server["require_approval"], server.either("tool_filter", "toolFilter")
    if not names and server.either(*_BLOCKED[:2], *_ALLOWED[:2]) and not _is_a_filter_of_a_server(server):
        names = server
    rules, gates = read_allowlist(file, names.either(*_ALLOWED), None)
    # An empty list means none in Python, and all in TypeScript.
    gates *= bool(rules)
    rules += [make_name_rule(file, node, Decision.DENY, None) for node in names.either(*_BLOCKED).strings()]
    for key, value in approval.members():
        if key.text in _APPROVALS and not value.text:
            rules += _filter(file, value, _APPROVALS[key.text])
        elif value.text in _APPROVALS:
            rules.append(make_name_rule(file, key, _APPROVALS[value.text], None))
    asks = approval.text == "always" or approval.value is True
    return Policy(rules, Decision.ASK if asks else Decision.ALLOW, gates) if rules else None


def _is_a_filter_of_a_server(node: Node) -> bool:
    return node.key is not None and node.key.text in ("tool_filter", "toolFilter")


def _filter(file: ClientFile, names: Node, decision: Decision, **options: Any) -> list[PermissionRule]:
    """A list of names, or an object with names and `read_only`, which must both hold."""
    read_only = names.either("read_only", "readOnly")
    rules = [
        make_name_rule(file, n, decision, None, **options)
        for n in (names.either("tool_names", "toolNames") or names).strings()
    ]
    if isinstance(read_only.value, bool):
        rules = rules or [make_server_rule(file, read_only, decision, None, **options | {"is_ours": False})]
        for rule in rules:
            rule.narrow(lambda tool: tool.is_read_only is read_only.value)
    return rules


def _is_server(reading: RuleContext, server: Node) -> bool | None:
    """None where it has no name. One with spaces is a title, which need only have the key's words."""
    name = server["name"].text
    if not name:
        return None
    words = _words(name)
    return any(_words(key) <= words if " " in name else _words(key) == words for key in reading.keys) or (
        None if " " in name else False
    )


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", name.lower())) - {"mcp", "server"}


CLIENT = Client(
    id="openai",
    markers=["server_label", "serverLabel", "_tool_names", "ToolNames", "toolFilter", "require_approval"],
    policies=_policies,
    whole_server='require_approval = "always"',
)
