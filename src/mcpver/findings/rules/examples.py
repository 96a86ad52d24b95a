"""Short ways to write the example contracts of a rule."""

from mcpver.support.json_value import Json, JsonObject


def object_schema(*required: str, **properties: Json) -> JsonObject:
    schema: JsonObject = {"type": "object"}
    if properties:
        schema["properties"] = properties
    return {**schema, "required": list(required)} if required else schema


def tools(*names: str, **fields: Json) -> JsonObject:
    return {
        "tools": [
            {"name": name, "inputSchema": object_schema(), **fields} for name in names or ["find_parcels"]
        ]
    }


def with_input(*required: str, **properties: Json) -> JsonObject:
    return tools(inputSchema=object_schema(*required, **properties))


def with_output(*required: str, **properties: Json) -> JsonObject:
    return tools(outputSchema=object_schema(*required, **properties))


def server(**fields: Json) -> JsonObject:
    return {"tools": [], **fields}


TEXT = {"type": "string"}
COUNT = {"type": "integer"}
RATES = {"uri": "parcels://rates/eu", "name": "rates"}
LABEL = {"uriTemplate": "parcels://labels/{id}", "name": "label"}
