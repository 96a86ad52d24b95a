"""The limits of the OpenAI API, and of its strict mode."""

from collections.abc import Iterator

from mcpver.clients.limits import checks
from mcpver.clients.limits.checks import LimitBreach, LimitProfile
from mcpver.support.json_value import Json, JsonObject


def _check_tool(tool: JsonObject, _server: str) -> Iterator[LimitBreach]:
    yield from checks.check_firm_limits(tool, "name-characters", "name-length")
    if len(checks.read_description(tool)) > 1024:
        yield LimitBreach("client-dated", "Azure has refused a description of more than 1,024 characters")


def _check_strict_tool(tool: JsonObject, _server: str) -> Iterator[LimitBreach]:
    schema = checks.read_input_schema(tool)
    subschemas = checks.list_subschemas(schema)
    yield from checks.check_objects_are_closed(subschemas)
    yield from checks.check_forbidden_keywords(
        subschemas, "allOf", "not", "if", "dependentRequired", "dependentSchemas"
    )
    if "anyOf" in schema:
        yield LimitBreach("client-limit", "the root may not be an anyOf")
    if checks.count_optional_properties(subschemas):
        yield LimitBreach("client-limit", "every property must be required")
    yield from _check_strict_size(schema, subschemas)


def _check_strict_size(schema: JsonObject, subschemas: list[JsonObject]) -> Iterator[LimitBreach]:
    names = checks.list_property_names(subschemas)
    enums = [checks.read_list(subschema, "enum") for subschema in subschemas]
    enum_values = [value for enum in enums for value in enum]
    if len(names) > 5_000:
        yield LimitBreach("client-limit", "a schema may have 5,000 properties")
    if any(depth > 10 for _, depth in checks.walk_subschemas(schema)):
        yield LimitBreach("client-limit", "a schema may nest 10 levels")
    if len(enum_values) > 1_000:
        yield LimitBreach("client-limit", "a schema may have 1,000 enum values")
    if any(len(enum) > 250 and _count_characters(enum) > 15_000 for enum in enums):
        yield LimitBreach("client-limit", "an enum of over 250 values may have 15,000 characters")
    if _count_characters([*names, *enum_values]) > 120_000:
        yield LimitBreach("client-limit", "names and enum values may have 120,000 characters")


def _count_characters(values: list[Json]) -> int:
    return sum(len(str(value)) for value in values)


LIMITS = LimitProfile(_check_tool, max_tools=128)
STRICT_LIMITS = LimitProfile(_check_strict_tool)
