"""Reads the paths that declarations give as text. A schema settles what the text leaves open."""

from mcpver.migrations.schema_lookup import declares
from mcpver.support.errors import McpverError
from mcpver.support.field_path import FieldPath, parse_path
from mcpver.support.json_value import JsonObject


def read_path(text: str, schema: JsonObject | None) -> FieldPath:
    """Reads a path. `filter.name` is one property if the schema has one of that name, and no such nested one."""
    try:
        path = parse_path(text)
    except McpverError:
        return (text,)
    if schema is None or len(path) == 1 or declares(schema, path):
        return path
    if declares(schema, (text,)):
        return (text,)
    for start in range(1, len(path) - 1):
        names = path[start:]
        if all(isinstance(name, str) for name in names):
            joined = (*path[:start], ".".join(map(str, names)))
            if declares(schema, joined):
                return joined
    return path
