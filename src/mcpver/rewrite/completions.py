"""A request to complete an argument of a prompt, in the server's names."""

from mcpver.model.json_value import Json, JsonObject, as_object, as_text
from mcpver.rewrite.arguments import RefusedError
from mcpver.rewrite.calls import resolve
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.view import View


def completion_params(view: View, catalogue: Catalogue, params: JsonObject) -> JsonObject | None:
    """None where they stay as they are. Raises RefusedError where the prompt itself would be refused."""
    reference, argument, context = (as_object(params.get(key)) for key in ("ref", "argument", "context"))
    if reference.get("type") != "ref/prompt":
        return None
    # The marker shows where the argument that is being completed ends up.
    marker: list[Json] = []
    arguments = as_object(context.get("arguments")) | {as_text(argument.get("name")): marker}
    call = resolve(view, catalogue, "prompt", as_text(reference.get("name")), arguments)
    if call.refusal:
        raise RefusedError(call.refusal)
    if not call.is_rewritten:
        return None
    name = next((key for key, value in call.forwarded.items() if value is marker), argument.get("name"))
    others = {key: value for key, value in call.forwarded.items() if value is not marker}
    edits = {"ref": reference | {"name": call.target}, "argument": argument | {"name": name}}
    return params | edits | ({"context": context | {"arguments": others}} if others else {})
