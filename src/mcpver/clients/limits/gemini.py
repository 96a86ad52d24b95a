"""The limits of the Gemini API and Gemini CLI, and of the API's older `parameters` field."""

import re
from collections.abc import Iterator

from mcpver.clients.limits import checks
from mcpver.clients.limits.checks import LimitBreach, LimitProfile
from mcpver.clients.tool_names import GEMINI_MAX_LENGTH, gemini_prefix
from mcpver.support.json_value import JsonObject

_ALLOWED_BESIDE_REF = {"$ref", "description", "default"}


def _check_tool(tool: JsonObject, server: str) -> Iterator[LimitBreach]:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}", tool["name"]):
        message = "a name starts with a letter or _, and has up to 128 letters, digits, _ . : -"
        yield LimitBreach("client-limit", message)
    yield from checks.check_prefixed_length(gemini_prefix(server), tool, GEMINI_MAX_LENGTH)
    if "_" in server:
        yield LimitBreach(
            "client-risk", "an underscore in the server's name can make policy rules fail silently"
        )
    below_root = checks.list_subschemas(checks.read_input_schema(tool))[1:]
    if any("$ref" in part and part.keys() - _ALLOWED_BESIDE_REF for part in below_root):
        yield LimitBreach("client-risk", "only description and default may stand beside a $ref")


def _check_parameters(tool: JsonObject, _server: str) -> Iterator[LimitBreach]:
    subschemas = checks.list_subschemas(checks.read_input_schema(tool))
    yield from checks.check_forbidden_keywords(
        subschemas, "oneOf", "allOf", "not", "const", "exclusiveMinimum", "exclusiveMaximum"
    )
    if any(isinstance(subschema.get("type"), list) for subschema in subschemas):
        yield LimitBreach("client-risk", "a list of types is refused; use one type, or anyOf")
    names = checks.list_property_names(subschemas)
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name) for name in names):
        message = "a property name starts with a letter or _, and has up to 64 letters, digits and _"
        yield LimitBreach("client-limit", message)


LIMITS = LimitProfile(_check_tool, max_tools=512)
PARAMETER_LIMITS = LimitProfile(_check_parameters)
