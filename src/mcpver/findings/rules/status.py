"""The rules of `mcpver status`, which says what waits for review and how the guard treats it meanwhile.

In an example, `before` is what was locked, and `after` what the server offers now.
"""

from mcpver.findings.rules.examples import tools
from mcpver.findings.rules.record import RuleRecord

STATUS_RULES = [
    RuleRecord(
        id="change-held",
        command="status",
        level="breaking",
        bump="none",
        reason=(
            "A definition changed so that the approved one may no longer be true, or it seems to have a new "
            "name. The guard lists it under a notice, and refuses its calls."
        ),
        remedy="Read the change. Then approve it with mcpver accept, or keep it out with --deny.",
        before=tools(annotations={"readOnlyHint": True}),
        after=tools(annotations={"readOnlyHint": False}),
    ),
    RuleRecord(
        id="change-hidden",
        command="status",
        level="review",
        bump="none",
        reason="The server offers something that nobody approved. The guard hides it, and refuses its calls.",
        remedy="Read the definition. Then approve it with mcpver accept, or keep it out with --deny.",
        before=tools("find"),
        after=tools("find", "wipe"),
    ),
    RuleRecord(
        id="change-served",
        command="status",
        level="review",
        bump="none",
        reason=(
            "A definition changed, and the approved one is still true. The guard goes on serving the approved "
            "one, so the model sees nothing of the change."
        ),
        remedy="Nothing is urgent. To let the model see the change, approve it with mcpver accept.",
        before=tools(),
        after=tools(title="Find parcels"),
    ),
    RuleRecord(
        id="change-missing",
        command="status",
        level="review",
        bump="none",
        reason=(
            "The server no longer offers something that was approved, and nothing seems to have taken its "
            "place. It may have been removed, or it may need another authorisation."
        ),
        remedy="If you expect that, say so with mcpver accept.",
        before=tools("find", "wipe"),
        after=tools("find"),
    ),
    RuleRecord(
        id="server-not-checked",
        command="status",
        level="breaking",
        bump="none",
        reason="mcpver could not find out what a server offers now, so it may have changed in any way.",
        remedy="Pass --connect to start the server. If that fails, correct its entry in the client.",
        before=tools(),
        after={"error": "the server does not start"},
    ),
]
