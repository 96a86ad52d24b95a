"""Visits the parts of a schema as its author wrote it, which is how a client sees it."""

from collections.abc import Callable, Container, Iterator

from mcpver.schema.reading.keywords import HOLDS_LIST, HOLDS_MAP, HOLDS_ONE
from mcpver.schema.reading.references import SchemaLocation
from mcpver.support.json_value import Json, JsonObject, as_object

_HOLDS_NAMED = HOLDS_MAP | {"$defs", "definitions", "dependencies"}
_HOLDS_SCHEMAS = _HOLDS_NAMED | HOLDS_ONE | HOLDS_LIST | {"additionalItems", "contentSchema"}


def walk_subschemas(
    schema: Json,
    location: SchemaLocation = (),
    choose_keywords: Callable[[JsonObject], Container[str]] = lambda _: _HOLDS_SCHEMAS,
) -> Iterator[tuple[SchemaLocation, JsonObject]]:
    """Yields the schema and each object schema in it, with its location. `$ref` is not followed.

    `choose_keywords` gives the keywords to enter in one schema object.
    """
    waiting: list[tuple[SchemaLocation, Json]] = [(location, schema)]
    for at, node in waiting:
        if not isinstance(node, dict):
            continue
        yield at, node
        keywords = choose_keywords(node)
        for keyword, value in node.items():
            if keyword not in keywords:
                continue
            if keyword in _HOLDS_NAMED:
                waiting += [((*at, keyword, name), child) for name, child in as_object(value).items()]
            elif isinstance(value, list):
                waiting += [((*at, keyword, str(index)), child) for index, child in enumerate(value)]
            else:
                waiting.append(((*at, keyword), value))


def list_patterns(node: JsonObject) -> list[str]:
    """Lists the regular expressions of one schema object, without those of its subschemas."""
    patterns = list(as_object(node.get("patternProperties")))
    if isinstance(node.get("pattern"), str):
        patterns.append(node["pattern"])
    return patterns
