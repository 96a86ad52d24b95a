"""What a model is shown of a server."""

from msgspec import Struct

from mcpver.protocol.client_views import align_contracts
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import JsonObject, as_object, as_text


class OfferedTool(Struct, frozen=True):
    """What a model is shown of one tool, besides its name."""

    description: str
    schema: JsonObject


class ToolOffer(Struct, frozen=True):
    """The tools and the instructions that a model is shown."""

    tools: dict[str, OfferedTool]
    instructions: str = ""


def build_offers(old: Contract, new: Contract) -> tuple[ToolOffer, ToolOffer]:
    """Builds the offers of the baseline and the candidate.

    Instructions that one side did not record are taken to be the other's, and so are no change.
    """
    old, new = align_contracts(old, new)
    return build_offer(old.completed_by(new)), build_offer(new.completed_by(old))


def build_offer(contract: Contract) -> ToolOffer:
    """Builds the offer of one server."""
    # By name, because a tool's place in the list sways a model, and a stored release does not keep it.
    tools = {
        name: OfferedTool(
            as_text(tool.get("description")), as_object(tool.get("inputSchema")) or {"type": "object"}
        )
        for name, tool in sorted(contract.callables("tool").items())
    }
    return ToolOffer(tools, contract.instructions or "")
