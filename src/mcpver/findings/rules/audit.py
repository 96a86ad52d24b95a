"""What `audit` finds. Rows are (id, level, reason, remedy, before, after).

In an example, `permissions` are those of Claude Code for the server `shop`, and `text` is a README.
"""

from mcpver.findings.finding import Level
from mcpver.findings.rules.examples import tools
from mcpver.support.json_value import JsonObject

_OLD, _NEW = (tools(name, description="Refund an order.") for name in ("refund", "refund_order"))

AUDIT_RULES: list[tuple[str, Level, str, str, JsonObject, JsonObject]] = [
    (
        "fails-open",
        "breaking",
        "A deny, an ask or a hook no longer matches its tool, which is now less restricted. Nobody is told.",
        "Add the new name and keep the old, as mcpver audit --fix does.",
        {**_OLD, "permissions": {"deny": ["mcp__shop__refund"]}},
        _NEW,
    ),
    (
        "fails-closed",
        "breaking",
        "An allow, or a list of the only tools, no longer matches its tool. It now prompts, fails or is hidden.",
        "Add the new name if you trust the new tool. For a declared rename, mcpver audit --fix --grants does.",
        {**_OLD, "permissions": {"allow": ["mcp__shop__refund"]}},
        _NEW,
    ),
    (
        "widened",
        "breaking",
        "An allow now takes in a tool that is new, that is no longer read-only, or that has absorbed another.",
        "Narrow the rule, or add a stricter one for that tool.",
        {**tools("find"), "permissions": {"allow": ["mcp__shop"]}},
        tools("find", "wipe"),
    ),
    (
        "dead",
        "breaking",
        "A rule matches no tool. It guards nothing, and a later tool of that name would inherit it.",
        "Correct or delete it.",
        {**tools("find", "refund"), "permissions": {"deny": ["mcp__shop__refund"]}},
        tools("find"),
    ),
    (
        "mention",
        "compatible",
        "An old name stands in a prompt, a doc, a test or a dashboard.",
        "Write the new name, unless the text is about the old one.",
        {**_OLD, "text": "Call refund."},
        _NEW,
    ),
]
