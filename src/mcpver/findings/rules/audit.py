"""The rules of `mcpver audit`, which finds permission rules and texts that a change has made wrong.

In an example, `permissions` are those of Claude Code for the server `shop`, and `text` is a README.
"""

from mcpver.findings.rules.examples import tools
from mcpver.findings.rules.record import RuleRecord

_OLD, _NEW = (tools(name, description="Refund an order.") for name in ("refund", "refund_order"))

AUDIT_RULES = [
    RuleRecord(
        id="fails-open",
        command="audit",
        level="breaking",
        bump="none",
        reason=(
            "A deny rule, an ask rule or a hook no longer matches its tool, or the tool's hints no longer "
            "make the client ask. The tool is now less restricted, and the client gives no warning."
        ),
        remedy=(
            "Add a rule for the new name and keep the rule for the old name. mcpver audit --fix does this."
        ),
        before={**_OLD, "permissions": {"deny": ["mcp__shop__refund"]}},
        after=_NEW,
    ),
    RuleRecord(
        id="fails-closed",
        command="audit",
        level="breaking",
        bump="none",
        reason=(
            "An allow rule, or a list of the only permitted tools, no longer matches its tool. The tool "
            "now asks for permission, fails or is hidden."
        ),
        remedy=(
            "Add the new name if you trust the new tool. For a declared rename, mcpver audit --fix "
            "--grants does this."
        ),
        before={**_OLD, "permissions": {"allow": ["mcp__shop__refund"]}},
        after=_NEW,
    ),
    RuleRecord(
        id="widened",
        command="audit",
        level="breaking",
        bump="none",
        reason=(
            "An allow rule now covers a tool that is new, that is no longer read-only, or that another "
            "tool was merged into."
        ),
        remedy="Narrow the rule, or add a stricter rule for that tool.",
        before={**tools("find"), "permissions": {"allow": ["mcp__shop"]}},
        after=tools("find", "wipe"),
    ),
    RuleRecord(
        id="dead",
        command="audit",
        level="breaking",
        bump="none",
        reason=(
            "A permission rule matches no tool. It protects nothing now, and it would apply to any future "
            "tool with that name."
        ),
        remedy=(
            "Correct the rule. If another tool took the place of its tool, add the same rule for that one. "
            "A restriction on an old name does no harm, so keep it."
        ),
        before={**tools("find", "refund"), "permissions": {"deny": ["mcp__shop__refund"]}},
        after=tools("find"),
    ),
    RuleRecord(
        id="mention",
        command="audit",
        level="compatible",
        bump="none",
        reason="The old name of a tool still appears in a prompt, a document, a test or a dashboard.",
        remedy="Replace it with the new name, unless the text is meant to be about the old name.",
        before={**_OLD, "text": "Call refund."},
        after=_NEW,
    ),
]
