"""A request to complete an argument of a prompt, in the server's names."""

from mcpver.rewrite.calls import ResolvedCall
from mcpver.support.json_value import JsonObject, as_object, as_text


def find_prompt_to_complete(params: JsonObject) -> tuple[str, JsonObject] | None:
    """Returns the name and arguments of the prompt, or None if a resource is being completed.

    The argument that is being completed is null, because its text is unfinished and must not be converted.
    """
    reference, argument, context = (as_object(params.get(key)) for key in ("ref", "argument", "context"))
    if reference.get("type") != "ref/prompt":
        return None
    arguments = as_object(context.get("arguments")) | {as_text(argument.get("name")): None}
    return as_text(reference.get("name")), arguments


def rewrite_completion_params(params: JsonObject, call: ResolvedCall) -> JsonObject | None:
    """Returns the params in the server's names, or None if they stay as they are."""
    reference, argument, context = (as_object(params.get(key)) for key in ("ref", "argument", "context"))
    if not (call.is_rewritten and call.forwarding):
        return None
    name = call.forwarding.branch.find_destination((as_text(argument.get("name")),))[0]
    others = {key: value for key, value in call.forwarded.items() if value is not None}
    edits = {"ref": reference | {"name": call.target}, "argument": argument | {"name": name}}
    if others or "arguments" in context:
        edits["context"] = context | {"arguments": others}
    return params | edits
