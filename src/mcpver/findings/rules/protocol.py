"""Rules about which clients can use a server at all."""

from typing import NamedTuple

from mcpver.findings.finding import Level
from mcpver.findings.rules.examples import tools
from mcpver.support.bump import Bump
from mcpver.support.json_value import JsonObject


class ProtocolRule(NamedTuple):
    id: str
    level: Level
    bump: Bump
    reason: str
    remedy: str
    before: JsonObject
    after: JsonObject


def _snapshot(*views: JsonObject) -> JsonObject:
    return {"format": 1, **tools(), "views": list(views)}


_MODERN = {"era": "modern", "capable": False}
_LEGACY = {"era": "legacy", "capable": False}
_CAPABLE_LEGACY = {"era": "legacy", "capable": True}

PROTOCOL_RULES = [
    ProtocolRule(
        id="protocol-era-removed",
        level="breaking",
        bump="major",
        reason="Clients that speak only this era of the protocol can no longer connect, or list.",
        remedy="Serve both eras. If only a list fails, fix the definition that the era cannot express.",
        before=_snapshot(_MODERN, _LEGACY),
        after=_snapshot(_MODERN),
    ),
    ProtocolRule(
        id="client-no-longer-served",
        level="breaking",
        bump="major",
        reason="Whether a client can connect and list now depends on the capabilities that it declares.",
        remedy="Ignore capabilities that the server does not know, and require none for a list.",
        before=_snapshot(_LEGACY, _CAPABLE_LEGACY),
        after=_snapshot(_LEGACY, {**_CAPABLE_LEGACY, "refused": True}),
    ),
    ProtocolRule(
        id="list-capability-removed",
        level="breaking",
        bump="major",
        reason="Clients ask for tools, prompts and resources only if the server declares them.",
        remedy="Declare the capability again.",
        before={**tools(), "capabilities": {"tools": {}}},
        after={**tools(), "capabilities": {}},
    ),
    ProtocolRule(
        id="protocol-era-added",
        level="compatible",
        bump="minor",
        reason="Clients of another era of the protocol can now use the server.",
        remedy="Nothing to do.",
        before=_snapshot(_LEGACY),
        after=_snapshot(_MODERN, _LEGACY),
    ),
]
