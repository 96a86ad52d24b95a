"""The rules about which clients can use a server at all."""

from mcpver.findings.rules.examples import tools
from mcpver.findings.rules.record import NOTHING_TO_DO, RuleRecord
from mcpver.support.json_value import JsonObject


def _snapshot(*views: JsonObject) -> JsonObject:
    return {"format": 1, **tools(), "views": list(views)}


_MODERN = {"era": "modern", "capable": False}
_LEGACY = {"era": "legacy", "capable": False}
_CAPABLE_LEGACY = {"era": "legacy", "capable": True}

PROTOCOL_RULES = [
    RuleRecord(
        id="protocol-era-removed",
        level="breaking",
        bump="major",
        reason=(
            "The server dropped one generation of the protocol, legacy or modern. Clients that support "
            "only that generation can no longer connect, or can no longer list what the server offers."
        ),
        remedy=(
            "Serve both generations. If only a list request fails, fix the definition that cannot be "
            "expressed in that generation."
        ),
        before=_snapshot(_MODERN, _LEGACY),
        after=_snapshot(_MODERN),
    ),
    RuleRecord(
        id="client-no-longer-served",
        level="breaking",
        bump="major",
        reason=(
            "Some clients can no longer connect or list what the server offers, because of the "
            "capabilities that they declare."
        ),
        remedy=(
            "Ignore client capabilities that the server does not know, and do not require any capability "
            "for a list request."
        ),
        before=_snapshot(_LEGACY, _CAPABLE_LEGACY),
        after=_snapshot(_LEGACY, {**_CAPABLE_LEGACY, "refused": True}),
    ),
    RuleRecord(
        id="list-capability-removed",
        level="breaking",
        bump="major",
        reason="Clients ask for tools, prompts and resources only if the server declares them.",
        remedy="Declare the capability again.",
        before={**tools(), "capabilities": {"tools": {}}},
        after={**tools(), "capabilities": {}},
    ),
    RuleRecord(
        id="protocol-era-added",
        level="compatible",
        bump="minor",
        reason="The server supports another generation of the protocol, so more clients can use it.",
        remedy=NOTHING_TO_DO,
        before=_snapshot(_LEGACY),
        after=_snapshot(_MODERN, _LEGACY),
    ),
]
