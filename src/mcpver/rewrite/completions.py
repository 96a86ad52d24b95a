"""A request to complete an argument of a prompt, in the server's names."""

from mcpver.rewrite.arguments import RefusedError
from mcpver.rewrite.calls import ResolvedCall
from mcpver.support.json_value import Json, JsonObject, as_object, as_text

# Stands for the argument that is being completed, and so shows where that ends up.
_MARKER: list[Json] = []


def find_prompt_to_complete(params: JsonObject) -> tuple[str, JsonObject] | None:
    """Returns the name and arguments of the prompt, or None if a resource is being completed."""
    reference, argument, context = (as_object(params.get(key)) for key in ("ref", "argument", "context"))
    if reference.get("type") != "ref/prompt":
        return None
    arguments = as_object(context.get("arguments")) | {as_text(argument.get("name")): _MARKER}
    return as_text(reference.get("name")), arguments


def rewrite_completion_params(params: JsonObject, call: ResolvedCall) -> JsonObject | None:
    """Returns the params in the server's names, or None if they stay as they are.

    Raises RefusedError if the prompt itself would be refused.
    """
    reference, argument, context = (as_object(params.get(key)) for key in ("ref", "argument", "context"))
    if call.refusal:
        raise RefusedError(call.refusal)
    if not call.is_rewritten:
        return None
    name = next((key for key, value in call.forwarded.items() if value is _MARKER), argument.get("name"))
    others = {key: value for key, value in call.forwarded.items() if value is not _MARKER}
    edits = {"ref": reference | {"name": call.target}, "argument": argument | {"name": name}}
    if others:
        edits["context"] = context | {"arguments": others}
    return params | edits
