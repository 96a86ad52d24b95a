"""Gives prompts the form of tools, so that one comparison serves both."""

from mcpver.protocol.contract import Contract, prompt_as_tool
from mcpver.support.json_value import Json, JsonObject


def index_as_tools(contract: Contract, kind: str) -> dict[str, JsonObject]:
    """Map the names of the tools, or of the prompts, to their definitions in the form of tools."""
    found = contract.callables(kind)
    return found if kind == "tool" else {name: prompt_as_tool(prompt) for name, prompt in found.items()}


def prepare_prompt(prompt: Json) -> Json:
    """Give a prompt the form of a tool, and keep the raw `arguments` that clients validate."""
    return {**prompt, **prompt_as_tool(prompt)} if isinstance(prompt, dict) else prompt
