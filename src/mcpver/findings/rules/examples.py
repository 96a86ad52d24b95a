"""Short ways to write the example contracts of a rule."""

from mcpver.support.json_value import Json, JsonObject

TEXT = {"type": "string"}
COUNT = {"type": "integer"}
RATES = {"uri": "parcels://rates/eu", "name": "rates"}
LABEL = {"uriTemplate": "parcels://labels/{id}", "name": "label"}


def object_schema(*required: str, **properties: Json) -> JsonObject:
    """Builds the schema of an object with these properties."""
    schema: JsonObject = {"type": "object"}
    if properties:
        schema["properties"] = properties
    if required:
        schema["required"] = list(required)
    return schema


def tools(*names: str, **fields: Json) -> JsonObject:
    """Builds a contract with a tool for each name, or with just `find_parcels`. Each tool gets `fields`."""
    names = names or ("find_parcels",)
    return {"tools": [{"name": name, "inputSchema": object_schema(), **fields} for name in names]}


def with_input(*required: str, **properties: Json) -> JsonObject:
    """Builds a contract with one tool that takes these parameters."""
    return tools(inputSchema=object_schema(*required, **properties))


def with_output(*required: str, **properties: Json) -> JsonObject:
    """Builds a contract with one tool that returns these fields."""
    return tools(outputSchema=object_schema(*required, **properties))


def server(**fields: Json) -> JsonObject:
    """Builds a contract that has no tools, only the given fields."""
    return {"tools": [], **fields}
