"""What a model is shown of a server."""

from msgspec import Struct

from mcpver.protocol.client_views import align_contracts
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import JsonObject, as_object, as_text


class Tool(Struct, frozen=True):
    description: str
    schema: JsonObject


class Offer(Struct, frozen=True):
    tools: dict[str, Tool]
    instructions: str = ""


def offers_of(old: Contract, new: Contract) -> tuple[Offer, Offer]:
    """Instructions that one side did not record are taken to be the other's, and so are no change."""
    old, new = align_contracts(old, new)
    return offer_of(old.completed_by(new)), offer_of(new.completed_by(old))


def offer_of(contract: Contract) -> Offer:
    # By name, because a tool's place in the list sways a model, and a stored release does not keep it.
    tools = {
        name: Tool(as_text(tool.get("description")), as_object(tool.get("inputSchema")) or {"type": "object"})
        for name, tool in sorted(contract.callables("tool").items())
    }
    return Offer(tools, contract.instructions or "")
