"""The limits of VS Code."""

from collections.abc import Iterator

from mcpver.clients.limits import checks
from mcpver.clients.limits.checks import LimitBreach, LimitProfile
from mcpver.clients.tool_names import VSCODE_MAX_LENGTH, vscode_prefix
from mcpver.support.json_value import JsonObject, as_object, as_text


def _check_tool(tool: JsonObject, server: str) -> Iterator[LimitBreach]:
    yield from checks.check_firm_limits(tool, "array-items", "draft-04-bound")
    yield from checks.check_prefixed_length(vscode_prefix(server), tool, VSCODE_MAX_LENGTH)
    schema = checks.read_input_schema(tool)
    removed = [keyword for keyword in ("oneOf", "anyOf", "allOf", "not", "if") if keyword in schema]
    if removed:
        yield LimitBreach("client-risk", f"{removed[0]} at the root of a schema is silently removed")
    properties = as_object(schema.get("properties"))
    if any(as_text(name) not in properties for name in checks.read_list(schema, "required")):
        yield LimitBreach("client-risk", "a required name that has no property is silently removed")
    if any(len(checks.read_description(part)) > 1024 for part in checks.list_subschemas(schema)):
        yield LimitBreach(
            "client-dated", "for GPT-4 models a description in a schema is cut at 1,024 characters"
        )


LIMITS = LimitProfile(_check_tool, max_tools=128)
